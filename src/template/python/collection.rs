//! Lists and dictionaries that keep their order and can be changed, which minijinja's cannot.

use std::collections::VecDeque;
use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError, RwLock};

use minijinja::value::{Enumerator, Object, ObjectRepr, Tuple, ValueKind};
use minijinja::{State, Value};

use super::print::{self, type_name};
use super::{Result, invalid, unsupported};
use crate::support::limits;

#[derive(Debug, Default)]
pub struct Collection<T> {
    items: RwLock<Vec<T>>,
    /// Files render side by side and in any order, so none may change what another sees.
    is_shared: bool,
    /// Whether Python has an `OrderedDict` here, which its versions print differently.
    pub is_ordered_dict: bool,
    /// How many collections it lies within.
    depth: AtomicUsize,
}

pub type List = Collection<Value>;
pub type Dict = Collection<(Value, Value)>;

impl<T: Clone> Collection<T> {
    fn new(items: Vec<T>, is_shared: bool) -> Self {
        Self {
            items: RwLock::new(items),
            is_shared,
            is_ordered_dict: false,
            depth: AtomicUsize::new(0),
        }
    }

    fn read<R>(&self, read: impl FnOnce(&[T]) -> R) -> R {
        read(&self.items.read().unwrap_or_else(PoisonError::into_inner))
    }

    /// `change` works on a copy, since comparing the items may read this very collection.
    pub fn change<R>(&self, change: impl FnOnce(&mut Vec<T>) -> Result<R>) -> Result<R> {
        let mut items = self.read(<[T]>::to_vec);
        let result = change(&mut items)?;
        self.write(|own| *own = items).map(|()| result)
    }

    pub fn write(&self, write: impl FnOnce(&mut Vec<T>)) -> Result<()> {
        if self.is_shared {
            return Err(unsupported("changing an answer that other files see too"));
        }
        write(&mut self.items.write().unwrap_or_else(PoisonError::into_inner));
        Ok(())
    }

    /// Checks a value that is about to be put in.
    pub fn admit(&self, state: &State, value: &Value) -> Result<()> {
        check_nesting(state, value, self.depth.load(Ordering::Relaxed) + 1, Some(&self.depth))
    }
}

/// Printing and freeing a value are recursive, so it must be neither deep nor inside itself.
pub fn check_nesting(
    state: &State,
    value: &Value,
    depth: usize,
    parent: Option<&AtomicUsize>,
) -> Result<()> {
    state.consume_fuel(1)?;
    let own_depth = match (value.downcast_object_ref::<List>(), value.downcast_object_ref::<Dict>())
    {
        (Some(list), _) => Some(&list.depth),
        (_, Some(dict)) => Some(&dict.depth),
        _ if value.is_tuple() => None,
        _ => return Ok(()),
    };
    if depth > limits::VALUE_DEPTH || own_depth.zip(parent).is_some_and(|(a, b)| std::ptr::eq(a, b))
    {
        return Err(invalid("a list or dictionary is over the limit of 64 levels"));
    }
    own_depth.map(|own| own.fetch_max(depth, Ordering::Relaxed));
    let children = match value.kind() {
        ValueKind::Map => pairs(value)?.into_iter().map(|(_, child)| child).collect(),
        _ => items(value)?,
    };
    children.iter().try_for_each(|child| check_nesting(state, child, depth + 1, parent))
}

impl Object for List {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.read(|items| items.get(key.as_usize()?).cloned())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Iter(Box::new(ListIterator { list: self.clone(), next: 0 }))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.read(<[Value]>::len))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::display(&Value::from_dyn_object(self.clone()), formatter)
    }
}

/// As in Python, a loop sees what its body adds to the list or takes from it.
struct ListIterator {
    list: Arc<List>,
    next: usize,
}

impl Iterator for ListIterator {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.next += 1;
        self.list.read(|items| items.get(self.next - 1).cloned())
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.list.read(<[Value]>::len).saturating_sub(self.next);
        (left, Some(left))
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.read(|pairs| pairs.iter().find(|(own, _)| own == key).map(|(_, value)| value.clone()))
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.read(|pairs| pairs.iter().map(|(key, _)| key.clone()).collect()))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.read(<[_]>::len))
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        print::display(&Value::from_dyn_object(self.clone()), formatter)
    }
}

/// What `map` and `select` yield. As in Python it is always true, and can be gone through once.
#[derive(Debug, Clone)]
pub struct Generator(Arc<Mutex<VecDeque<Value>>>);

impl Iterator for Generator {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        self.0.lock().ok()?.pop_front()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.0.lock().map_or(0, |items| items.len());
        (left, Some(left))
    }
}

impl Object for Generator {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Iter(Box::new(Self::clone(self)))
    }

    fn is_true(self: &Arc<Self>) -> bool {
        true
    }
}

/// What `keys()`, `values()` and `items()` yield.
#[derive(Debug)]
pub struct View {
    pub name: &'static str,
    pub items: Vec<Value>,
}

impl Object for View {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.items.clone())
    }
}

/// What `range()` yields, which Python does not print as a list.
#[derive(Debug)]
pub struct Range(pub Value);

impl Object for Range {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        self.0.as_object().map_or(Enumerator::Empty, |numbers| numbers.enumerate())
    }
}

pub fn list(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Value::from_object(List::new(items.into_iter().map(Into::into).collect(), false))
}

pub fn tuple(items: impl IntoIterator<Item = impl Into<Value>>) -> Value {
    Tuple::new(items.into_iter().map(Into::into).collect()).into()
}

pub fn generator(items: impl IntoIterator<Item = Value>) -> Value {
    Value::from_object(Generator(Arc::new(Mutex::new(items.into_iter().collect()))))
}

/// A later value of a key takes the earlier one's place.
pub fn dict(pairs: impl IntoIterator<Item = (impl Into<Value>, Value)>) -> Value {
    let mut own = Vec::new();
    pairs.into_iter().for_each(|(key, value)| set(&mut own, key.into(), value));
    Value::from_object(Dict::new(own, false))
}

pub fn set(pairs: &mut Vec<(Value, Value)>, key: Value, value: Value) {
    match pairs.iter_mut().find(|(own, _)| *own == key) {
        Some(pair) => pair.1 = value,
        None => pairs.push((key, value)),
    }
}

pub fn items(value: &Value) -> Result<Vec<Value>> {
    if value.is_none() {
        return Err(invalid("cannot go through None"));
    }
    Ok(value.try_iter()?.collect())
}

pub fn pairs(value: &Value) -> Result<Vec<(Value, Value)>> {
    if let Some(dict) = value.downcast_object_ref::<Dict>() {
        return Ok(dict.read(<[_]>::to_vec));
    }
    if value.kind() != ValueKind::Map {
        return Err(invalid(format!("expected a dictionary, not {}", type_name(value))));
    }
    value.try_iter()?.map(|key| Ok((key.clone(), value.get_item(&key)?))).collect()
}

/// A value that every file may read, and none may change.
pub fn shared(data: &serde_json::Value) -> Value {
    from_data(data, true, false)
}

/// A value for one template alone.
pub fn own_copy(data: &serde_json::Value) -> Value {
    from_data(data, false, false)
}

/// A shared `OrderedDict`. So are the dictionaries within the fields that `has_ordered` names.
pub fn shared_ordered(data: &serde_json::Value, has_ordered: impl Fn(&str) -> bool) -> Value {
    let fields = data.as_object().into_iter().flatten();
    let pairs =
        fields.map(|(key, field)| (key.as_str().into(), from_data(field, true, has_ordered(key))));
    Value::from_object(Dict { is_ordered_dict: true, ..Dict::new(pairs.collect(), true) })
}

fn from_data(data: &serde_json::Value, is_shared: bool, is_ordered_dict: bool) -> Value {
    let child = |data| from_data(data, is_shared, is_ordered_dict);
    match data {
        serde_json::Value::Array(items) => {
            Value::from_object(List::new(items.iter().map(child).collect(), is_shared))
        }
        serde_json::Value::Object(fields) => {
            let pairs = fields.iter().map(|(key, field)| (key.as_str().into(), child(field)));
            Value::from_object(Dict { is_ordered_dict, ..Dict::new(pairs.collect(), is_shared) })
        }
        scalar => minijinja::value::Serde(scalar).into(),
    }
}

/// The value as a project's record can hold it.
pub fn to_data(value: &Value) -> Result<serde_json::Value> {
    let refusal = || unsupported(format!("{value} as an answer; put quotes around it"));
    match value.kind() {
        ValueKind::Seq | ValueKind::Iterable => items(value)?.iter().map(to_data).collect(),
        ValueKind::Map => {
            let field = |(key, field): (Value, Value)| match key.as_str() {
                Some(key) => Ok((key.to_owned(), to_data(&field)?)),
                None => {
                    Err(unsupported(format!("the key {key} in an answer; put quotes around it")))
                }
            };
            pairs(value)?.into_iter().map(field).collect()
        }
        ValueKind::None => Ok(serde_json::Value::Null),
        ValueKind::Bool | ValueKind::Number | ValueKind::String => {
            serde_json::to_value(value).ok().filter(|data| !data.is_null()).ok_or_else(refusal)
        }
        _ => Err(refusal()),
    }
}
