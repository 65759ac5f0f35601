//! Jinja's filters on lists and dictionaries.

use std::sync::Arc;

use minijinja::value::{Enumerator, Object, ObjectRepr};
use minijinja::{State, Value};

use super::helpers::{add, draw_below};
use crate::template::python::arguments::{self, Argument, as_text, bind};
use crate::template::python::collection::{generator, items, list, pairs, tuple};
use crate::template::python::print::{text, type_name};
use crate::template::python::{Operation, Result, afford, invalid, methods, unsupported};

pub const FILTERS: &[(&str, Operation)] = &[
    ("default", default),
    ("d", default),
    ("length", length),
    ("count", length),
    ("list", |_, value, _| Ok(list(items(value)?))),
    ("first", |_, value, _| Ok(value.try_iter()?.next().unwrap_or_default())),
    ("last", |_, value, _| Ok(items(value)?.pop().unwrap_or_default())),
    ("items", |_, value, _| {
        let pairs = if value.is_undefined() { Vec::new() } else { pairs(value)? };
        Ok(generator(pairs.into_iter().map(|(key, field)| tuple([key, field]))))
    }),
    ("reverse", |_, value, _| match value.as_str() {
        Some(text) => Ok(text.chars().rev().collect::<String>().into()),
        None => Ok(generator(items(value)?.into_iter().rev())),
    }),
    ("random", |state, value, _| {
        let items = items(value)?;
        Ok(if items.is_empty() {
            Value::UNDEFINED
        } else {
            items[draw_below(state, items.len() as u128)? as usize].clone()
        })
    }),
    ("join", join),
    ("sort", sort),
    ("dictsort", sort_dict),
    ("unique", unique),
    ("groupby", group_by),
    ("min", |_, value, given| {
        Ok(keyed(value, given)?.into_iter().min_by(|a, b| a.0.cmp(&b.0)).unwrap_or_default().1)
    }),
    ("max", |_, value, given| {
        Ok(keyed(value, given)?
            .into_iter()
            .rev()
            .max_by(|a, b| a.0.cmp(&b.0))
            .unwrap_or_default()
            .1)
    }),
    ("sum", sum),
    ("batch", batch),
    ("slice", slice),
    ("map", map),
    ("select", |state, value, given| select(state, value, None, given, true)),
    ("reject", |state, value, given| select(state, value, None, given, false)),
    ("selectattr", |state, value, given| {
        select(state, value, given.first(), given.get(1..).unwrap_or_default(), true)
    }),
    ("rejectattr", |state, value, given| {
        select(state, value, given.first(), given.get(1..).unwrap_or_default(), false)
    }),
];

fn default(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [default, if_false] = bind(given, ["default_value", "boolean"])?;
    let is_missing = value.is_undefined() || (if_false.flag_or(false) && !value.is_true());
    Ok(if is_missing { default.or("") } else { value.clone() })
}

fn length(_: &mut State, value: &Value, _: &[Value]) -> Result {
    let length = value.len().or(value.is_undefined().then_some(0));
    length
        .map(Value::from)
        .ok_or_else(|| invalid(format!("a value of the type {} has no length", type_name(value))))
}

/// The part of an item that a path such as `address.0` names; with no path, the item.
fn part(item: &Value, path: Option<&Value>) -> Result {
    let Some(text) = path.and_then(Value::as_str) else {
        return path.map_or(Ok(item.clone()), |index| item.get_item(index));
    };
    let step =
        |item: Value, key: &str| item.get_item(&key.parse::<u64>().map_or(key.into(), Value::from));
    text.split('.').try_fold(item.clone(), step)
}

fn comparable(key: Value, is_case_sensitive: &Argument) -> Value {
    match key.as_str() {
        Some(text) if !is_case_sensitive.flag_or(false) => text.to_lowercase().into(),
        _ => key,
    }
}

/// Each item after the key that it is compared by.
fn keyed(value: &Value, given: &[Value]) -> Result<Vec<(Value, Value)>> {
    let [case, attribute] = bind(given, ["case_sensitive", "attribute"])?;
    let with_key = |item: Value| Ok((comparable(part(&item, attribute.given())?, &case), item));
    items(value)?.into_iter().map(with_key).collect()
}

fn sorted<K: Ord>(mut keyed: Vec<(K, Value)>, reverse: &Argument) -> Value {
    let is_reversed = reverse.flag_or(false);
    keyed.sort_by(|(one, _), (other, _)| if is_reversed { other.cmp(one) } else { one.cmp(other) });
    list(keyed.into_iter().map(|(_, item)| item))
}

fn sort(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [reverse, case, attribute] = bind(given, ["reverse", "case_sensitive", "attribute"])?;
    let paths: Vec<Option<Value>> = match attribute.text() {
        Ok(several) => several.split(',').map(|path| Some(path.into())).collect(),
        Err(_) => vec![attribute.given().cloned()],
    };
    let with_key = |item: Value| {
        let key = paths.iter().map(|path| Ok(comparable(part(&item, path.as_ref())?, &case)));
        Ok((key.collect::<Result<Vec<_>>>()?, item))
    };
    Ok(sorted(items(value)?.into_iter().map(with_key).collect::<Result<_>>()?, &reverse))
}

fn sort_dict(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let [case, by, reverse] = bind(given, ["case_sensitive", "by", "reverse"])?;
    let is_by_value = by.text_or("key")? == "value";
    let with_key = |(key, field): (Value, Value)| {
        (
            comparable(if is_by_value { field.clone() } else { key.clone() }, &case),
            tuple([key, field]),
        )
    };
    Ok(sorted(pairs(value)?.into_iter().map(with_key).collect(), &reverse))
}

fn unique(_: &mut State, value: &Value, given: &[Value]) -> Result {
    let mut seen = std::collections::BTreeSet::new();
    Ok(generator(
        keyed(value, given)?.into_iter().filter_map(|(key, item)| seen.insert(key).then_some(item)),
    ))
}

fn group_by(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [attribute, default, case] = bind(given, ["attribute", "default", "case_sensitive"])?;
    let with_key = |item: Value| {
        let key = or_default(part(&item, attribute.given())?, default.given());
        Ok((comparable(key.clone(), &case), key, item))
    };
    let mut keyed = items(value)?.into_iter().map(with_key).collect::<Result<Vec<_>>>()?;
    keyed.sort_by(|one, other| one.0.cmp(&other.0));
    afford(state, keyed.len() * size_of::<Value>())?;
    let group = |group: &[(Value, Value, Value)]| {
        Value::from_object(Grouped(
            group[0].1.clone(),
            list(group.iter().map(|(.., item)| item.clone())),
        ))
    };
    Ok(list(keyed.chunk_by(|one, other| one.0 == other.0).map(group)))
}

/// A pair that also has the fields `grouper` and `list`.
#[derive(Debug)]
struct Grouped(Value, Value);

impl Object for Grouped {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match (key.as_usize(), key.as_str()) {
            (Some(0), _) | (_, Some("grouper")) => Some(self.0.clone()),
            (Some(1), _) | (_, Some("list")) => Some(self.1.clone()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(2)
    }
}

fn or_default(value: Value, default: Option<&Value>) -> Value {
    default.filter(|_| value.is_undefined()).cloned().unwrap_or(value)
}

fn join(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [separator, attribute] = bind(given, ["d", "attribute"])?;
    let mut parts = Vec::new();
    for item in items(value)? {
        let part = part(&item, attribute.given())?;
        let printed = if part.is_undefined() { state.format(part)? } else { text(&part)? };
        afford(state, printed.len())?;
        parts.push(printed);
    }
    methods::call(state, &text(&separator.or(""))?.into(), "join", &[list(parts)])
}

fn sum(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [attribute, start] = bind(given, ["attribute", "start"])?;
    items(value)?
        .iter()
        .try_fold(start.or(0), |total, item| add(state, &total, &part(item, attribute.given())?))
}

fn batch(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [size, fill] = bind(given, ["linecount", "fill_with"])?;
    let size = usize::try_from(size.integer()?)
        .ok()
        .filter(|size| *size > 0)
        .ok_or_else(|| unsupported("a batch of no items"))?;
    afford(state, size.saturating_mul(size_of::<Value>()))?;
    let filled = |batch: &[Value]| {
        list(batch.iter().chain(fill.given().into_iter().cycle()).take(size).cloned())
    };
    Ok(generator(items(value)?.chunks(size).map(filled)))
}

fn slice(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let [count, fill] = bind(given, ["slices", "fill_with"])?;
    let (count, items) = (count.size_or(0)?, items(value)?);
    state.consume_fuel(count as u64)?;
    let mut rest = items.iter();
    let next = |index: usize| {
        let is_longer = index < items.len() % count;
        let own = rest.by_ref().take(items.len() / count + usize::from(is_longer));
        list(own.chain(fill.given().filter(|_| !is_longer)).cloned())
    };
    Ok(generator((0..count).map(next)))
}

fn map(state: &mut State, value: &Value, given: &[Value]) -> Result {
    let items = if value.is_true() { items(value)? } else { Vec::new() };
    let mapped: Result<Vec<Value>> = if arguments::split(given)?.0.is_empty() {
        let [attribute, default] = bind(given, ["attribute", "default"])?;
        let path = Some(attribute.value()?);
        items.iter().map(|item| Ok(or_default(part(item, path)?, default.given()))).collect()
    } else {
        let name = as_text(&given[0])?;
        items
            .into_iter()
            .map(|item| state.apply_filter(name, &[&[item], &given[1..]].concat()))
            .collect()
    };
    mapped.map(generator)
}

fn select(
    state: &mut State,
    value: &Value,
    path: Option<&Value>,
    test: &[Value],
    keeps: bool,
) -> Result {
    let mut chosen = Vec::new();
    for item in if value.is_true() { items(value)? } else { Vec::new() } {
        let part = part(&item, path)?;
        let holds = match test {
            [] => part.is_true(),
            [name, given @ ..] => state.perform_test(as_text(name)?, &[&[part], given].concat())?,
        };
        chosen.extend((holds == keeps).then_some(item));
    }
    Ok(generator(chosen))
}
