//! Arguments as Python takes them: by position or by name.

use minijinja::Value;

use super::print::type_name;
use super::{Result, invalid, unsupported};

#[derive(Clone)]
pub struct Argument {
    name: &'static str,
    value: Option<Value>,
}

type Named = Vec<(String, Value)>;

/// The arguments given by position, and those given by name.
pub fn split(arguments: &[Value]) -> Result<(&[Value], Named)> {
    let Some((named, positional)) = arguments.split_last().filter(|(last, _)| last.is_kwargs())
    else {
        return Ok((arguments, Vec::new()));
    };
    let pair = |name: Value| Ok((name.to_string(), named.get_item(&name)?));
    Ok((positional, named.try_iter()?.map(pair).collect::<Result<_>>()?))
}

pub fn bind<const N: usize>(
    arguments: &[Value],
    names: [&'static str; N],
) -> Result<[Argument; N]> {
    let (positional, named) = split(arguments)?;
    if positional.len() > N {
        return Err(unsupported(format!("more than {N} arguments here")));
    }
    let mut bound: [Argument; N] = std::array::from_fn(|index| Argument {
        name: names[index],
        value: positional.get(index).cloned(),
    });
    for (name, value) in named {
        let argument = bound.iter_mut().find(|argument| argument.name == name);
        let argument =
            argument.ok_or_else(|| unsupported(format!("the argument `{name}` here")))?;
        argument.value = Some(value);
    }
    Ok(bound)
}

/// For an operation that takes no arguments.
pub fn none(arguments: &[Value]) -> Result<()> {
    bind(arguments, []).map(drop)
}

pub fn as_text(value: &Value) -> Result<&str> {
    value.as_str().ok_or_else(|| invalid(format!("expected text, not {}", type_name(value))))
}

impl Argument {
    pub fn value(&self) -> Result<&Value> {
        self.value
            .as_ref()
            .ok_or_else(|| invalid(format!("the argument `{}` is missing", self.name)))
    }

    pub fn or(&self, default: impl Into<Value>) -> Value {
        self.value.clone().unwrap_or_else(|| default.into())
    }

    /// Its value, unless that is missing or `None`.
    pub fn given(&self) -> Option<&Value> {
        self.value.as_ref().filter(|value| !value.is_none())
    }

    pub fn text(&self) -> Result<&str> {
        as_text(self.value()?)
    }

    pub fn text_or<'a>(&'a self, default: &'a str) -> Result<&'a str> {
        self.given().map_or(Ok(default), as_text)
    }

    pub fn integer(&self) -> Result<i64> {
        let value = self.value()?;
        let refusal = || invalid(format!("`{}` must be a whole number, not {value}", self.name));
        value.as_i64().ok_or_else(refusal)
    }

    pub fn integer_or(&self, default: i64) -> Result<i64> {
        self.given().map_or(Ok(default), |_| self.integer())
    }

    /// A width or a length, for which a negative number means none.
    pub fn size_or(&self, default: i64) -> Result<usize> {
        Ok(self.integer_or(default)?.try_into().unwrap_or(0))
    }

    /// A most number of times, for which a negative number means no limit.
    pub fn limit(&self) -> Result<usize> {
        Ok(self.integer_or(-1)?.try_into().unwrap_or(usize::MAX))
    }

    pub fn flag_or(&self, default: bool) -> bool {
        self.value.as_ref().map_or(default, Value::is_true)
    }
}
