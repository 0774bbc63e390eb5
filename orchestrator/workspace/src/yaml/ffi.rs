//! The events of the parser that `serde_yaml` is built on, which `serde_yaml` itself hides.
//!
//! Another parser would disagree with it on some texts, and those would escape the limits.

use std::ffi::CStr;
use std::marker::PhantomData;
use std::mem::MaybeUninit;

pub(super) struct Event {
    pub(super) kind: Kind,
    /// The anchor that it defines, or that an alias refers to. It is empty if there is none.
    pub(super) anchor: Vec<u8>,
    /// The length of its text and its tag.
    pub(super) bytes: u64,
    pub(super) line: u64,
}

pub(super) enum Kind {
    Scalar,
    Alias,
    /// The start of a list or a map.
    Open,
    Close,
    /// The start or the end of a document.
    Boundary,
}

/// Yields events up to the end of the text, or up to its first syntax error.
pub(super) struct Parser<'a> {
    /// The parser points to itself, so it must not move.
    parser: *mut unsafe_libyaml::yaml_parser_t,
    text: PhantomData<&'a str>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        let parser = Box::into_raw(Box::<unsafe_libyaml::yaml_parser_t>::new_uninit()).cast();
        // SAFETY: `parser` points to enough memory. The call cannot fail, since its allocator aborts.
        let _ = unsafe { unsafe_libyaml::yaml_parser_initialize(parser) };
        // SAFETY: the parser is initialised, and has no encoding yet.
        unsafe {
            unsafe_libyaml::yaml_parser_set_encoding(parser, unsafe_libyaml::YAML_UTF8_ENCODING)
        };
        // SAFETY: the parser has no input yet, and `text` outlives it.
        unsafe {
            unsafe_libyaml::yaml_parser_set_input_string(parser, text.as_ptr(), text.len() as u64)
        };
        Self {
            parser,
            text: PhantomData,
        }
    }
}

impl Iterator for Parser<'_> {
    type Item = Event;

    fn next(&mut self) -> Option<Event> {
        let mut raw = MaybeUninit::uninit();
        // SAFETY: the parser is initialised, and `raw` has room for an event.
        if unsafe { unsafe_libyaml::yaml_parser_parse(self.parser, raw.as_mut_ptr()) }.fail {
            return None;
        }
        // SAFETY: a parse that succeeds fills in the event.
        let raw = unsafe { raw.assume_init_mut() };
        let event = convert(raw);
        // SAFETY: the event came from the parser, and `event` holds only copies.
        unsafe { unsafe_libyaml::yaml_event_delete(raw) };
        event
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: the parser is initialised, and is deleted only here.
        unsafe { unsafe_libyaml::yaml_parser_delete(self.parser) };
        // SAFETY: the pointer came from `Box::into_raw` with this layout.
        drop(unsafe {
            Box::from_raw(
                self.parser
                    .cast::<MaybeUninit<unsafe_libyaml::yaml_parser_t>>(),
            )
        });
    }
}

fn convert(raw: &unsafe_libyaml::yaml_event_t) -> Option<Event> {
    let none = std::ptr::null_mut();
    let (kind, anchor, tag, length) = match raw.type_ {
        unsafe_libyaml::YAML_NO_EVENT | unsafe_libyaml::YAML_STREAM_END_EVENT => return None,
        unsafe_libyaml::YAML_SCALAR_EVENT => {
            // SAFETY: the event's type names this member of the union.
            let scalar = unsafe { raw.data.scalar };
            (Kind::Scalar, scalar.anchor, scalar.tag, scalar.length)
        }
        unsafe_libyaml::YAML_ALIAS_EVENT => {
            // SAFETY: the event's type names this member of the union.
            (Kind::Alias, unsafe { raw.data.alias.anchor }, none, 0)
        }
        unsafe_libyaml::YAML_SEQUENCE_START_EVENT => {
            // SAFETY: the event's type names this member of the union.
            let list = unsafe { raw.data.sequence_start };
            (Kind::Open, list.anchor, list.tag, 0)
        }
        unsafe_libyaml::YAML_MAPPING_START_EVENT => {
            // SAFETY: the event's type names this member of the union.
            let map = unsafe { raw.data.mapping_start };
            (Kind::Open, map.anchor, map.tag, 0)
        }
        unsafe_libyaml::YAML_SEQUENCE_END_EVENT | unsafe_libyaml::YAML_MAPPING_END_EVENT => {
            (Kind::Close, none, none, 0)
        }
        _ => (Kind::Boundary, none, none, 0),
    };
    let copy = |text: *mut u8| {
        if text.is_null() {
            return Vec::new();
        }
        // SAFETY: an event's anchor and tag end in a zero byte, and live as long as it does.
        unsafe { CStr::from_ptr(text.cast()) }.to_bytes().to_vec()
    };
    Some(Event {
        kind,
        anchor: copy(anchor),
        bytes: length + copy(tag).len() as u64,
        line: raw.start_mark.line + 1,
    })
}
