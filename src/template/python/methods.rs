//! Calls the methods of strings, lists and dictionaries.

use minijinja::value::ValueKind;
use minijinja::{ErrorKind, State, Value};

use super::arguments::{self, bind};
use super::collection::{Collection, Dict, List, View, dict, items, list, pairs, set, tuple};
pub use super::string::lines;
use super::{Operation, Result, afford, invalid, string, unsupported};

const NOTHING: () = ();

const LIST_METHODS: &[(&str, Operation)] = &[
    ("copy", |_, value, _| Ok(list(items(value)?))),
    ("count", |_, value, given| {
        let [wanted] = bind(given, ["value"])?;
        let wanted = wanted.value()?;
        Ok(items(value)?.iter().filter(|item| *item == wanted).count().into())
    }),
    ("index", |_, value, given| Ok(position(&items(value)?, given)?.into())),
    ("append", |state, value, given| {
        extend(state, value, vec![bind(given, ["value"])?[0].value()?.clone()])
    }),
    ("extend", |state, value, given| {
        extend(state, value, items(bind(given, ["iterable"])?[0].value()?)?)
    }),
    ("insert", |state, value, given| {
        let [index, item] = bind(given, ["index", "value"])?;
        changeable::<Value>(value)?.admit(state, item.value()?)?;
        change(state, value, |items| {
            let at = from_start(index.integer()?, items.len()).unwrap_or(0).min(items.len());
            items.insert(at, item.value()?.clone());
            Ok(NOTHING.into())
        })
    }),
    ("pop", |state, value, given| {
        let index = bind(given, ["index"])?[0].integer_or(-1)?;
        change(state, value, |items| {
            let at = from_start(index, items.len()).filter(|at| *at < items.len());
            Ok(items.remove(at.ok_or_else(|| invalid("the list has no such item"))?))
        })
    }),
    ("remove", |state, value, given| {
        change(state, value, |items| {
            items.remove(position(items, given)?);
            Ok(NOTHING.into())
        })
    }),
    ("reverse", |state, value, _| {
        change::<Value>(state, value, |items| {
            items.reverse();
            Ok(NOTHING.into())
        })
    }),
    ("sort", |state, value, given| {
        let is_reversed = bind(given, ["reverse"])?[0].flag_or(false);
        change::<Value>(state, value, |items| {
            items.sort_by(|one, other| if is_reversed { other.cmp(one) } else { one.cmp(other) });
            Ok(NOTHING.into())
        })
    }),
    ("clear", |_, value, _| changeable::<Value>(value)?.write(Vec::clear).map(Value::from)),
];

const DICT_METHODS: &[(&str, Operation)] = &[
    ("copy", |_, value, _| Ok(dict(pairs(value)?))),
    ("keys", |_, value, _| view("dict_keys", value, |(key, _)| key)),
    ("values", |_, value, _| view("dict_values", value, |(_, field)| field)),
    ("items", |_, value, _| view("dict_items", value, |(key, field)| tuple([key, field]))),
    ("get", |_, value, given| {
        let [key, default] = bind(given, ["key", "default"])?;
        let found = value.get_item(key.value()?)?;
        Ok(if found.is_undefined() { default.or(NOTHING) } else { found })
    }),
    ("update", |state, value, given| update(state, value, entries(given)?)),
    ("__setitem__", |state, value, given| {
        let [key, field] = bind(given, ["key", "value"])?;
        update(state, value, vec![(key.value()?.clone(), field.value()?.clone())])
    }),
    ("setdefault", |state, value, given| {
        let [key, default] = bind(given, ["key", "default"])?;
        if value.get_item(key.value()?)?.is_undefined() {
            update(state, value, vec![(key.value()?.clone(), default.or(NOTHING))])?;
        }
        value.get_item(key.value()?)
    }),
    ("pop", |state, value, given| {
        let [key, default] = bind(given, ["key", "default"])?;
        let key = key.value()?;
        change::<(Value, Value)>(state, value, |pairs| {
            match pairs.iter().position(|(own, _)| own == key) {
                Some(at) => Ok(pairs.remove(at).1),
                None => default
                    .value()
                    .cloned()
                    .map_err(|_| invalid(format!("there is no key `{key}`"))),
            }
        })
    }),
    ("clear", |_, value, _| {
        changeable::<(Value, Value)>(value)?.write(Vec::clear).map(Value::from)
    }),
];

/// Stands before the name of a keyword argument whose place matters, as in `dict(b=1, a=2)`.
pub const IN_ORDER: &str = "\0";

pub fn call(state: &mut State, value: &Value, name: &str, given: &[Value]) -> Result {
    fn find<T: Copy>(methods: &[(&str, T)], name: &str) -> Result<T> {
        let found = methods.iter().find(|(own, _)| *own == name);
        found.map(|(_, method)| *method).ok_or_else(|| ErrorKind::UnknownMethod.into())
    }
    afford(
        state,
        value.as_object().and_then(|_| value.len()).filter(|_| name != "append").unwrap_or(0),
    )?;
    match (value.kind(), value.as_str()) {
        (_, Some(text)) => find(string::METHODS, name)?(state, text, given),
        (ValueKind::Seq | ValueKind::Iterable, _) => find(LIST_METHODS, name)?(state, value, given),
        (ValueKind::Map, _) => find(DICT_METHODS, name)?(state, value, given),
        _ => Err(ErrorKind::UnknownMethod.into()),
    }
}

pub fn names() -> impl Iterator<Item = &'static str> {
    let of_collections = LIST_METHODS.iter().chain(DICT_METHODS).map(|(name, _)| *name);
    string::METHODS.iter().map(|(name, _)| *name).chain(of_collections)
}

/// Whether `value.name` is a method, which Jinja prefers to a key of that name.
pub fn has(value: &Value, name: &str) -> bool {
    match value.kind() {
        ValueKind::String => string::METHODS.iter().any(|(own, _)| *own == name),
        _ if value.downcast_object_ref::<List>().is_some() => {
            LIST_METHODS.iter().any(|(own, _)| *own == name)
        }
        _ if value.downcast_object_ref::<Dict>().is_some() => {
            DICT_METHODS.iter().any(|(own, _)| *own == name)
        }
        _ => false,
    }
}

/// The pairs that the arguments of `dict()` or `update()` stand for.
pub fn entries(given: &[Value]) -> Result<Vec<(Value, Value)>> {
    let (positional, named) = arguments::split(given)?;
    let (mut entries, mut positional) = (Vec::new(), positional.iter());
    while let Some(argument) = positional.next() {
        if let Some(name) = argument.as_str().and_then(|name| name.strip_prefix(IN_ORDER)) {
            entries.push((name.into(), positional.next().cloned().unwrap_or_default()));
        } else if argument.kind() == ValueKind::Map {
            entries.extend(pairs(argument)?);
        } else {
            for pair in items(argument)? {
                let pair = <[Value; 2]>::try_from(items(&pair)?);
                entries
                    .push(pair.map_err(|_| invalid("expected pairs of a key and a value"))?.into());
            }
        }
    }
    entries.extend(named.into_iter().map(|(name, value)| (name.into(), value)));
    Ok(entries)
}

fn changeable<T: 'static>(value: &Value) -> Result<&Collection<T>> {
    value.downcast_object_ref().ok_or_else(|| unsupported("changing this list or dictionary"))
}

fn change<T: Clone + 'static>(
    state: &State,
    value: &Value,
    change: impl FnOnce(&mut Vec<T>) -> Result,
) -> Result {
    afford(state, value.len().unwrap_or(0) * size_of::<T>())?;
    changeable(value)?.change(change)
}

fn extend(state: &State, value: &Value, more: Vec<Value>) -> Result {
    let list = changeable::<Value>(value)?;
    more.iter().try_for_each(|item| list.admit(state, item))?;
    list.write(|items| items.extend(more)).map(Value::from)
}

fn update(state: &State, value: &Value, more: Vec<(Value, Value)>) -> Result {
    let dict = changeable::<(Value, Value)>(value)?;
    more.iter()
        .try_for_each(|(key, field)| dict.admit(state, key).and(dict.admit(state, field)))?;
    afford(state, more.len() * (more.len() + value.len().unwrap_or(0)))?;
    change(state, value, |pairs| {
        more.into_iter().for_each(|(key, field)| set(pairs, key, field));
        Ok(NOTHING.into())
    })
}

fn view(name: &'static str, value: &Value, part: fn((Value, Value)) -> Value) -> Result {
    Ok(Value::from_object(View { name, items: pairs(value)?.into_iter().map(part).collect() }))
}

fn position(items: &[Value], given: &[Value]) -> Result<usize> {
    let [wanted] = bind(given, ["value"])?;
    let wanted = wanted.value()?;
    let at = items.iter().position(|item| item == wanted);
    at.ok_or_else(|| invalid(format!("`{wanted}` is not in the list")))
}

fn from_start(index: i64, length: usize) -> Option<usize> {
    usize::try_from(if index < 0 { index + length as i64 } else { index }).ok()
}
