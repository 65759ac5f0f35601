//! libyaml's parser, whose grammar PyYAML shares, behind a safe interface.
//!
//! serde_yaml runs on the same parser, but hides whether a scalar was quoted.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

/// A line and a column, each from 0.
pub type Mark = (usize, usize);

pub struct Event {
    pub kind: Kind,
    pub anchor: Option<String>,
    pub tag: Option<String>,
    pub start: Mark,
}

#[derive(PartialEq)]
pub enum Kind {
    StreamStart,
    StreamEnd,
    DocumentStart,
    DocumentEnd,
    Alias(String),
    Scalar {
        text: String,
        is_plain: bool,
    },
    SequenceStart,
    MappingStart,
    /// Of a sequence or a mapping.
    End,
}

pub struct Parser<'a> {
    /// It points at itself, so it must not move.
    raw: *mut unsafe_libyaml::yaml_parser_t,
    text: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a str) -> Self {
        let raw = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `raw` has room for a parser, and the text outlives it.
        unsafe {
            assert!(unsafe_libyaml::yaml_parser_initialize(raw).ok);
            unsafe_libyaml::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    /// The next event, or what is wrong and where.
    pub fn next(&mut self) -> Result<Event, (String, Mark)> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the parser is initialised, and fills the event whenever it succeeds.
        unsafe {
            if !unsafe_libyaml::yaml_parser_parse(self.raw, raw.as_mut_ptr()).ok {
                let parser = &*self.raw;
                let problem = copied(parser.problem.cast()).unwrap_or_default();
                return Err((problem, mark(parser.problem_mark)));
            }
            let event = read(raw.assume_init_ref());
            unsafe_libyaml::yaml_event_delete(raw.as_mut_ptr());
            Ok(event)
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made it from a box, and nothing uses it after this.
        unsafe {
            unsafe_libyaml::yaml_parser_delete(self.raw);
            drop(Box::from_raw(self.raw.cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>()));
        }
    }
}

/// # Safety
///
/// The event must be one that the parser has filled.
unsafe fn read(event: &unsafe_libyaml::yaml_event_t) -> Event {
    let (data, none) = (&event.data, std::ptr::null_mut());
    // SAFETY: the event's type says which member of the union holds its data.
    unsafe {
        let (kind, anchor, tag) = match event.type_ {
            unsafe_libyaml::YAML_STREAM_START_EVENT => (Kind::StreamStart, none, none),
            unsafe_libyaml::YAML_DOCUMENT_START_EVENT => (Kind::DocumentStart, none, none),
            unsafe_libyaml::YAML_DOCUMENT_END_EVENT => (Kind::DocumentEnd, none, none),
            unsafe_libyaml::YAML_ALIAS_EVENT => {
                (Kind::Alias(copied(data.alias.anchor).unwrap_or_default()), none, none)
            }
            unsafe_libyaml::YAML_SCALAR_EVENT => {
                let scalar = data.scalar;
                let bytes = std::slice::from_raw_parts(scalar.value, scalar.length as usize);
                let text = String::from_utf8_lossy(bytes).into_owned();
                let is_plain = scalar.style == unsafe_libyaml::YAML_PLAIN_SCALAR_STYLE;
                (Kind::Scalar { text, is_plain }, scalar.anchor, scalar.tag)
            }
            unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
                (Kind::SequenceStart, data.sequence_start.anchor, data.sequence_start.tag)
            }
            unsafe_libyaml::YAML_MAPPING_START_EVENT => {
                (Kind::MappingStart, data.mapping_start.anchor, data.mapping_start.tag)
            }
            unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => {
                (Kind::End, none, none)
            }
            _ => (Kind::StreamEnd, none, none),
        };
        Event { kind, anchor: copied(anchor), tag: copied(tag), start: mark(event.start_mark) }
    }
}

/// # Safety
///
/// `text` must be null, or end in a NUL.
unsafe fn copied(text: *const u8) -> Option<String> {
    // SAFETY: the caller has promised it.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}

fn mark(at: unsafe_libyaml::yaml_mark_t) -> Mark {
    (at.line as usize, at.column as usize)
}
