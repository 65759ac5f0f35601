//! Names in each case style. All but `title` are ASCII, since they become identifiers and paths.

use deunicode::deunicode;
use heck::{
    ToKebabCase, ToLowerCamelCase, ToShoutySnakeCase, ToSnakeCase, ToTitleCase, ToUpperCamelCase,
};

pub fn kebab(name: &str) -> String {
    deunicode(name).to_kebab_case()
}

pub fn snake(name: &str) -> String {
    deunicode(name).to_snake_case()
}

pub fn upper_snake(name: &str) -> String {
    deunicode(name).to_shouty_snake_case()
}

pub fn camel(name: &str) -> String {
    deunicode(name).to_lower_camel_case()
}

pub fn pascal(name: &str) -> String {
    deunicode(name).to_upper_camel_case()
}

pub fn title(name: &str) -> String {
    name.to_title_case()
}

/// Whether two spellings name the same thing, like `fanOutCap` and `fan-out-cap`.
pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}
