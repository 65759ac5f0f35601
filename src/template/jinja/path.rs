//! Python's `PurePath`, which is what Copier's paths are to a template.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Object, ObjectRepr};

use crate::template::python::collection::tuple;
use crate::template::python::{Result, print, unsupported};

/// Its parts, of which the first may be `/`.
#[derive(Debug, Clone)]
pub struct PurePath(Vec<String>);

impl PurePath {
    pub fn new(path: &str) -> Self {
        let parts = path.split('/').filter(|part| !matches!(*part, "" | "."));
        Self(
            path.starts_with('/')
                .then_some("/")
                .into_iter()
                .chain(parts)
                .map(str::to_owned)
                .collect(),
        )
    }

    pub fn join(&self, path: &str) -> Self {
        Self::new(&if path.starts_with('/') { path.to_owned() } else { format!("{self}/{path}") })
    }

    fn name(&self) -> &str {
        self.0.last().filter(|name| *name != "/").map_or("", String::as_str)
    }
}

impl fmt::Display for PurePath {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = self.0.join("/").replacen("//", "/", 1);
        formatter.write_str(if text.is_empty() { "." } else { &text })
    }
}

impl Object for PurePath {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = self.name();
        let dot =
            name.rfind('.').filter(|dot| *dot > 0 && dot + 1 < name.len()).unwrap_or(name.len());
        Some(match key.as_str()? {
            "name" => name.into(),
            "stem" => name[..dot].into(),
            "suffix" => name[dot..].into(),
            "parts" => tuple(self.0.clone()),
            "parent" => Value::from_object(Self(
                self.0[..self.0.len() - usize::from(!name.is_empty())].to_vec(),
            )),
            other => unsupported(format!("`{other}` of a path")).into(),
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut minijinja::State,
        name: &str,
        given: &[Value],
    ) -> Result {
        match name {
            "as_posix" => Ok(self.to_string().into()),
            "is_absolute" => Ok(self.to_string().starts_with('/').into()),
            "joinpath" => {
                let join = |path: Self, part| print::text(part).map(|part| path.join(&part));
                given.iter().try_fold(Self::clone(self), join).map(Value::from_object)
            }
            _ => Err(unsupported(format!("`{name}()` of a path"))),
        }
    }

    fn render(self: &Arc<Self>, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{self}")
    }
}
