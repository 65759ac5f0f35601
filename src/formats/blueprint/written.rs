//! Reads a field that may be written in several shapes. An untagged enum would lose the line.

use std::fmt;
use std::marker::PhantomData;

use serde::Deserialize;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Visitor};

pub enum Written<List, Map> {
    /// A number or a boolean.
    Bare(String),
    Text(String),
    List(List),
    Map(Map),
}

pub struct WrittenVisitor<List, Map>(PhantomData<(List, Map)>);

impl<List, Map> Written<List, Map> {
    pub const VISITOR: WrittenVisitor<List, Map> = WrittenVisitor(PhantomData);
}

macro_rules! visit_as_text {
    ($($visit:ident($type:ty) $format:literal),*) => {$(
        fn $visit<E: de::Error>(self, value: $type) -> Result<Self::Value, E> {
            Ok(Written::Bare(format!($format, value)))
        }
    )*};
}

impl<'de, List: Deserialize<'de>, Map: Deserialize<'de>> Visitor<'de>
    for WrittenVisitor<List, Map>
{
    type Value = Written<List, Map>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("text, a number, a boolean or a list")
    }

    visit_as_text! {
        visit_bool(bool) "{}", visit_i64(i64) "{}", visit_u64(u64) "{}",
        visit_i128(i128) "{}", visit_u128(u128) "{}", visit_f64(f64) "{:?}"
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Written::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Self::Value, A::Error> {
        List::deserialize(SeqAccessDeserializer::new(items)).map(Written::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        Map::deserialize(MapAccessDeserializer::new(fields)).map(Written::Map)
    }
}
