//! The functions that a rewritten template calls, and Jinja's own globals and tests.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use minijinja::formatting::FormatStyle;
use minijinja::value::{Kwargs, Object, ObjectRepr, Rest, ValueKind, ValueOrKwargs};
use minijinja::{Environment, State, Value};

use super::text_filters::escape_once;
use crate::template::facts::Facts;
use crate::template::python::arguments;
use crate::template::python::collection::{
    self, Generator, List, Range, check_nesting, items, pairs,
};
use crate::template::python::format::format;
use crate::template::python::print::{self, Unprintable};
use crate::template::python::time::Moment;
use crate::template::python::{Result, afford, invalid, methods, random, unsupported};

/// The name of the [`Run`] in a template's context.
pub const RUN: &str = "__run";

/// What one render of one template keeps track of.
#[derive(Debug, Default)]
pub struct Run {
    /// Tells its random values from those of every other template.
    label: String,
    draws: AtomicU64,
    /// The name and the items of its `yield` tag.
    pub yielded: OnceLock<(String, Vec<Value>)>,
}

impl Object for Run {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }
}

impl Run {
    pub fn new(label: &str) -> Self {
        Self { label: label.to_owned(), ..Self::default() }
    }

    fn of(state: &State) -> Result<Arc<Self>> {
        state
            .lookup(RUN)
            .and_then(|run| run.downcast_object())
            .ok_or_else(|| invalid("no render is under way"))
    }
}

/// Random bits that follow from the project's seed, the template and how often it has drawn.
pub fn draw(state: &State) -> Result<u128> {
    state.consume_fuel(1)?;
    let run = Run::of(state)?;
    let count = run.draws.fetch_add(1, Ordering::Relaxed);
    let bytes = hmac_sha256::HMAC::mac(format!("{count} {}", run.label), Facts::of(state)?.seed());
    Ok(u128::from_le_bytes(std::array::from_fn(|index| bytes[index])))
}

pub fn draw_below(state: &State, end: u128) -> Result<u128> {
    random::check_range(end)?;
    Ok(draw(state)? % end)
}

/// Adds a function that takes any arguments.
pub fn add_function(
    environment: &mut Environment,
    name: &'static str,
    function: fn(&mut State, &[Value]) -> Result,
) {
    environment.add_function(name, move |state: &mut State, given: Rest<ValueOrKwargs>| {
        function(state, &given.into_values())
    });
}

pub fn register(environment: &mut Environment<'static>) {
    add_function(environment, "__list", |state, given| {
        checked(state, collection::list(given.to_vec()))
    });
    add_function(environment, "__dict", |state, given| {
        dict(state, given.as_chunks().0.iter().cloned().map(|[key, value]| (key, value)).collect())
    });
    add_function(environment, "dict", |state, given| dict(state, methods::entries(given)?));
    add_function(environment, "__own", |state, given| {
        own(state, given.first().cloned().unwrap_or_default())
    });
    add_function(environment, "cycler", |_, given| {
        Ok(Value::from_object(Cycler(given.to_vec(), AtomicU64::new(0))))
    });
    environment.add_function("joiner", |separator: Option<String>| {
        let (separator, calls) = (separator.unwrap_or(", ".into()), AtomicU64::new(0));
        Value::from_function(move || match calls.fetch_add(1, Ordering::Relaxed) {
            0 => String::new(),
            _ => separator.clone(),
        })
    });
    environment.add_function("range", |start: isize, end: Option<isize>, step: Option<isize>| {
        minijinja::functions::range(start, end, step).map(|all| Value::from_object(Range(all)))
    });
    environment.add_function("__now", now);
    environment.add_function("__yield", yield_from);
    environment.add_filter("__modulo", modulo);
    environment.add_filter("__add", add);
    environment.add_filter("__subtract", |state: &State, left: &Value, right: &Value| {
        arithmetic(state, left, '-', right)
    });
    let [left_out, undefined] = ["a missing argument", "an undefined argument"]
        .map(|what| Value::from_object(Unprintable(what.into())));
    environment.add_global("__left_out", left_out);
    environment.add_global("__undefined", undefined.clone());
    environment.add_function("__macro", move |inner: Value| {
        with_marked_arguments(inner, undefined.clone())
    });
    environment.set_unknown_method_callback(|state, value, name, given| match (name, given) {
        ("__attribute", [attribute]) if methods::has(value, &attribute.to_string()) => {
            Ok(Value::from_object(Unprintable(format!("the method `{attribute}`; add `()`"))))
        }
        ("__attribute", [attribute]) => value.get_item(attribute),
        _ if value.is_safe()
            && given.iter().any(|text| text.to_string().contains(['<', '>', '&', '"', '\''])) =>
        {
            Err(unsupported(format!("`{name}()` on escaped text; use a filter")))
        }
        _ => methods::call(state, value, name, given),
    });

    let is_container = |value: &Value| {
        matches!(
            value.kind(),
            ValueKind::String
                | ValueKind::Seq
                | ValueKind::Map
                | ValueKind::Iterable
                | ValueKind::Undefined
        )
    };
    environment.add_test("iterable", is_container);
    environment.add_test("sequence", move |value: &Value| {
        is_container(value) && value.downcast_object_ref::<Generator>().is_none()
    });
    environment.add_test("number", |value: &Value| {
        matches!(value.kind(), ValueKind::Number | ValueKind::Bool)
    });
    for (test, method) in [("lower", "islower"), ("upper", "isupper")] {
        environment.add_test(test, move |state: &mut State, value: &Value| -> Result<bool> {
            Ok(methods::call(state, &print::text(value)?.into(), method, &[])?.is_true())
        });
    }
    ["startingwith", "endingwith", "int", "safe"]
        .into_iter()
        .for_each(|test| environment.remove_test(test));
    environment.remove_global("debug");
}

fn checked(state: &State, value: Value) -> Result {
    check_nesting(state, &value, 0, None).map(|()| value)
}

fn dict(state: &State, pairs: Vec<(Value, Value)>) -> Result {
    afford(state, pairs.len() * pairs.len())?;
    checked(state, collection::dict(pairs))
}

/// A sum or a slice of lists is a view to minijinja, and a new list to Python.
fn own(state: &State, value: Value) -> Result {
    let is_view = matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable)
        && !value.is_tuple()
        && value.downcast_object_ref::<List>().is_none()
        && value.downcast_object_ref::<Range>().is_none()
        && value.downcast_object_ref::<Generator>().is_none();
    if is_view {
        afford(state, value.len().unwrap_or(0).saturating_mul(size_of::<Value>()))?;
        return checked(state, collection::list(items(&value)?));
    }
    if value.is_tuple() { checked(state, value) } else { Ok(value) }
}

fn now(
    state: &State,
    zone: &str,
    format: Option<&str>,
    sign: f64,
    offset: Option<&str>,
) -> Result<String> {
    let now = Moment::now(state, zone)?;
    offset.map_or(Ok(now), |offset| now.shifted(sign, offset))?.format(format.unwrap_or("%Y-%m-%d"))
}

/// A name with this tag is rendered once to learn the items, and then once for each.
fn yield_from(state: &State, name: &str, all: &Value) -> Result<bool> {
    let all = if all.is_true() { items(all)? } else { Vec::new() };
    Run::of(state)?
        .yielded
        .set((name.to_owned(), all))
        .map_err(|_| invalid("a name may have only one `yield`"))?;
    Ok(state.lookup(name).is_some_and(|item| !item.is_undefined()))
}

/// minijinja takes an undefined argument for one that is left out, so it is passed as a mark.
fn with_marked_arguments(inner: Value, mark: Value) -> Value {
    Value::from_function(move |state: &mut State, given: Rest<ValueOrKwargs>| {
        let marked = |value: Value| if value.is_undefined() { mark.clone() } else { value };
        let given = given.into_values();
        let (positional, named) = arguments::split(&given)?;
        let named = named.into_iter().map(|(name, value)| (name, marked(value)));
        let named = (positional.len() < given.len()).then(|| named.collect::<Kwargs>().into());
        inner.call(state, &positional.iter().cloned().map(marked).chain(named).collect::<Vec<_>>())
    })
}

pub fn add(state: &State, left: &Value, right: &Value) -> Result {
    let is_list = |value: &Value| {
        matches!(value.kind(), ValueKind::Seq | ValueKind::Iterable) && !value.is_tuple()
    };
    match (left.as_str(), right.as_str()) {
        (Some(_), Some(_)) if left.is_safe() || right.is_safe() => {
            Ok(Value::from_safe_string(format!("{}{}", escape_once(left)?, escape_once(right)?)))
        }
        (Some(left), Some(right)) => {
            afford(state, left.len() + right.len()).map(|()| [left, right].concat().into())
        }
        _ if is_list(left) && is_list(right) => {
            afford(
                state,
                (left.len().unwrap_or(0) + right.len().unwrap_or(0))
                    .saturating_mul(size_of::<Value>()),
            )?;
            Ok(collection::list([items(left)?, items(right)?].concat()))
        }
        _ => arithmetic(state, left, '+', right),
    }
}

/// minijinja's own operator.
fn arithmetic(state: &State, left: &Value, sign: char, right: &Value) -> Result {
    let expression = state.env().compile_expression_owned(format!("left {sign} right"))?;
    let result =
        expression.eval(minijinja::context! { left => left.clone(), right => right.clone() });
    // The error's place is in that expression, and not in the template.
    result.map_err(|error| {
        minijinja::Error::new(
            error.kind(),
            error.detail().unwrap_or("an operand is undefined").to_owned(),
        )
    })
}

fn modulo(state: &State, left: &Value, right: &Value) -> Result {
    let Some(text) = left.as_str() else { return arithmetic(state, left, '%', right) };
    let given = match right.kind() {
        _ if right.is_tuple() => items(right)?,
        ValueKind::Map if text.contains("%(") => {
            let named = pairs(right)?.into_iter().map(|(key, value)| (key.to_string(), value));
            vec![named.collect::<Kwargs>().into()]
        }
        _ => vec![right.clone()],
    };
    format(state, FormatStyle::Printf, text, &given)
}

#[derive(Debug)]
struct Cycler(Vec<Value>, AtomicU64);

impl Object for Cycler {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let at = (self.1.load(Ordering::Relaxed) as usize).checked_rem(self.0.len())?;
        (key.as_str() == Some("current")).then(|| self.0[at].clone())
    }

    fn call_method(self: &Arc<Self>, _: &mut State, name: &str, _: &[Value]) -> Result {
        let current = self.get_value(&"current".into()).unwrap_or_default();
        match name {
            "next" => _ = self.1.fetch_add(1, Ordering::Relaxed),
            "reset" => self.1.store(0, Ordering::Relaxed),
            _ => return Err(minijinja::ErrorKind::UnknownMethod.into()),
        }
        Ok(if name == "next" { current } else { ().into() })
    }
}
