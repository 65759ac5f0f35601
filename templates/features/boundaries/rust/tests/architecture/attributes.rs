//! The attributes that change what an item means to the checks.

use syn::punctuated::Punctuated;
use syn::{Attribute, Meta, Token};

use super::given::text_of;
use super::source::name_of;

pub fn is_test_only(attribute: &Attribute) -> bool {
    let name = attribute.path().segments.last();
    match name.map(|it| name_of(&it.ident)).as_deref() {
        Some("test") => true,
        Some("cfg") => arguments(&attribute.meta).iter().any(needs_test),
        _ => false,
    }
}

/// Whether a `cfg` condition can hold only in a test build.
fn needs_test(condition: &Meta) -> bool {
    let name = condition.path().get_ident().map(name_of);
    match name.as_deref() {
        Some("test") => true,
        Some("all") => arguments(condition).iter().any(needs_test),
        Some("any") => arguments(condition).iter().all(needs_test),
        _ => false,
    }
}

pub fn is_serde_flatten(attribute: &Attribute) -> bool {
    let is_flatten = |it: &Meta| it.path().is_ident("flatten");
    attribute.path().is_ident("serde") && arguments(&attribute.meta).iter().any(is_flatten)
}

pub fn path_attribute(attribute: &Attribute) -> Option<String> {
    let pair = attribute.meta.require_name_value().ok()?;
    text_of(&pair.value).filter(|_| pair.path.is_ident("path"))
}

fn arguments(meta: &Meta) -> Punctuated<Meta, Token![,]> {
    let parse = |list: &syn::MetaList| list.parse_args_with(Punctuated::parse_terminated);
    meta.require_list().and_then(parse).unwrap_or_default()
}
