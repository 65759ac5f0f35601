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
    let is_inner_apostrophe = |(at, mark): &(usize, &str)| {
        name[..*at].ends_with(char::is_alphanumeric)
            && name[at + mark.len()..].starts_with(char::is_alphabetic)
    };
    let (mut title, mut start) = (String::new(), 0);
    let apostrophes = name.match_indices(['\'', '’']).filter(is_inner_apostrophe);
    for (end, mark) in apostrophes.chain([(name.len(), "")]) {
        let (typed, words) = (&name[start..end], name[start..end].to_title_case());
        // `O'Brien` has a capital after its apostrophe, and `Zoë's` and `DON'T` have none.
        let has_capital = typed.starts_with(char::is_uppercase)
            && typed.chars().nth(1).is_some_and(char::is_lowercase);
        let (first, rest) = words.split_at(words.ceil_char_boundary(1));
        let first = if start == 0 || has_capital { first.to_owned() } else { first.to_lowercase() };
        title.extend([&first, rest, mark]);
        start = end + mark.len();
    }
    title
}

/// Whether two spellings name the same thing, like `fanOutCap` and `fan-out-cap`.
pub fn same_name(one: &str, other: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|c| !matches!(c, '-' | '_' | ' ')).flat_map(char::to_lowercase)
    }
    letters(one).eq(letters(other))
}
