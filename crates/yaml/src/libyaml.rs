//! Safe wrappers for libyaml's parser and emitter, which have a C interface.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_int, c_void};
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::{ptr, slice};

use brine_value::{Result, bail};
use libyaml_rs as sys;

use crate::Style;
use crate::event::{Event, Fault, Properties, Shape};

/// libyaml's objects point into themselves, so each stays at one address until it is freed.
fn allocate<T>() -> *mut T {
    Box::into_raw(Box::<T>::new_uninit()).cast()
}

/// # Safety
/// `object` came from [`allocate`] and is not used again.
unsafe fn free<T>(object: *mut T) {
    drop(unsafe { Box::from_raw(object.cast::<MaybeUninit<T>>()) });
}

/// # Safety
/// `text` is null or ends with a NUL.
unsafe fn copy_text<T>(text: *const T) -> Option<String> {
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text.cast()) }.to_string_lossy().into_owned())
}

fn line_of(mark: sys::yaml_mark_t) -> u32 {
    u32::try_from(mark.line + 1).unwrap_or(u32::MAX)
}

pub(crate) struct Parser<'text> {
    raw: *mut sys::yaml_parser_t,
    text: PhantomData<&'text str>,
}

impl<'text> Parser<'text> {
    pub fn new(text: &'text str) -> Self {
        let raw = allocate();
        // SAFETY: `raw` has room for a parser, and `text` outlives it. Set-up cannot fail, as
        // libyaml-rs aborts when memory runs out.
        unsafe {
            let _ = sys::yaml_parser_initialize(raw);
            sys::yaml_parser_set_input_string(raw, text.as_ptr(), text.len() as u64);
        }
        Self { raw, text: PhantomData }
    }

    /// The next event and its line.
    pub fn next(&mut self) -> Result<(Event, u32), Fault> {
        loop {
            let mut slot = MaybeUninit::uninit();
            // SAFETY: the parser is live, a successful parse fills the event, and it is freed once copied.
            unsafe {
                if !sys::yaml_parser_parse(self.raw, slot.as_mut_ptr()).ok {
                    return Err(self.fault());
                }
                let raw = slot.assume_init_mut();
                let (event, line) = (copy_event(raw), line_of(raw.start_mark));
                sys::yaml_event_delete(raw);
                if let Some(event) = event {
                    return Ok((event, line));
                }
            }
        }
    }

    fn fault(&self) -> Fault {
        // SAFETY: the parser is live, and its messages are static C strings or null.
        let (parser, problem, context) = unsafe {
            let parser = &*self.raw;
            (parser, copy_text(parser.problem).unwrap_or_default(), copy_text(parser.context))
        };
        let line = line_of(parser.problem_mark);
        let context = context.map(|context| (context, line_of(parser.context_mark)));
        match parser.error {
            sys::YAML_READER_ERROR => Fault::Character {
                problem,
                code: parser.problem_value,
                offset: parser.problem_offset as usize,
            },
            sys::YAML_SCANNER_ERROR => Fault::Token { problem, line, context },
            _ => Fault::Grammar { problem, line, context },
        }
    }
}

impl Drop for Parser<'_> {
    fn drop(&mut self) {
        // SAFETY: `new` made the parser, and nothing else points to it.
        unsafe {
            sys::yaml_parser_delete(self.raw);
            free(self.raw);
        }
    }
}

/// Gives nothing for the events that carry no meaning.
///
/// # Safety
/// The parser filled `raw`, so its type says which member of the union is set.
unsafe fn copy_event(raw: &sys::yaml_event_t) -> Option<Event> {
    unsafe {
        let properties =
            |anchor: *mut u8, tag: *mut u8| Properties { anchor: copy_text(anchor), tag: copy_text(tag) };
        Some(match raw.type_ {
            sys::YAML_STREAM_START_EVENT | sys::YAML_DOCUMENT_END_EVENT => return None,
            sys::YAML_DOCUMENT_START_EVENT => Event::DocumentStart,
            sys::YAML_ALIAS_EVENT => Event::Alias(copy_text(raw.data.alias.anchor).unwrap_or_default()),
            sys::YAML_SCALAR_EVENT => {
                let scalar = raw.data.scalar;
                let bytes = slice::from_raw_parts(scalar.value, scalar.length as usize);
                Event::Scalar {
                    properties: properties(scalar.anchor, scalar.tag),
                    text: String::from_utf8_lossy(bytes).into(),
                    is_plain: scalar.plain_implicit,
                }
            }
            sys::YAML_SEQUENCE_START_EVENT => {
                let start = raw.data.sequence_start;
                Event::Start(Shape::Sequence, properties(start.anchor, start.tag))
            }
            sys::YAML_MAPPING_START_EVENT => {
                let start = raw.data.mapping_start;
                Event::Start(Shape::Mapping, properties(start.anchor, start.tag))
            }
            _ => Event::End,
        })
    }
}

/// A scalar to emit. Its tag is left out where the style that libyaml picks implies it.
pub(crate) struct Scalar<'a> {
    pub tag: &'a CStr,
    pub text: &'a str,
    pub implied_when_plain: bool,
    pub implied_when_quoted: bool,
    /// The character that opens the style, such as `"` or `|`.
    pub style: Option<char>,
}

pub(crate) struct Emitter {
    raw: *mut sys::yaml_emitter_t,
    output: *mut Vec<u8>,
}

impl Emitter {
    /// Opens a stream and its one document.
    pub fn new(style: &Style) -> Result<Self> {
        let mut emitter = Self { raw: allocate(), output: Box::into_raw(Box::default()) };
        let number = |option: Option<usize>| option.map_or(0, |n| c_int::try_from(n).unwrap_or(c_int::MAX));
        // SAFETY: `raw` has room for an emitter, and `output` lives as long as it does.
        unsafe {
            let _ = sys::yaml_emitter_initialize(emitter.raw);
            sys::yaml_emitter_set_output(emitter.raw, append_output, emitter.output.cast());
            sys::yaml_emitter_set_unicode(emitter.raw, style.allow_unicode);
            sys::yaml_emitter_set_canonical(emitter.raw, style.canonical);
            sys::yaml_emitter_set_indent(emitter.raw, number(style.indent));
            sys::yaml_emitter_set_width(emitter.raw, number(style.width));
            emitter
                .emit(|event| sys::yaml_stream_start_event_initialize(event, sys::YAML_UTF8_ENCODING).ok)?;
            emitter.emit(|event| {
                let (version, tags) = (ptr::null_mut(), ptr::null_mut());
                sys::yaml_document_start_event_initialize(event, version, tags, tags, !style.explicit_start)
                    .ok
            })?;
        }
        Ok(emitter)
    }

    pub fn alias(&mut self, anchor: &CStr) -> Result<()> {
        // SAFETY: libyaml copies the C string.
        unsafe { self.emit(|event| sys::yaml_alias_event_initialize(event, anchor.as_ptr().cast()).ok) }
    }

    pub fn scalar(&mut self, scalar: &Scalar) -> Result<()> {
        let Ok(length) = c_int::try_from(scalar.text.len()) else {
            bail!(Limit, "A string is too long to write as YAML");
        };
        let style = match scalar.style {
            Some('\'') => sys::YAML_SINGLE_QUOTED_SCALAR_STYLE,
            Some('"') => sys::YAML_DOUBLE_QUOTED_SCALAR_STYLE,
            Some('|') => sys::YAML_LITERAL_SCALAR_STYLE,
            Some('>') => sys::YAML_FOLDED_SCALAR_STYLE,
            _ => sys::YAML_PLAIN_SCALAR_STYLE,
        };
        let (tag, text) = (scalar.tag.as_ptr().cast(), scalar.text.as_ptr());
        let (plain, quoted) = (scalar.implied_when_plain, scalar.implied_when_quoted);
        // SAFETY: libyaml copies the C string, and `length` bytes of the text.
        unsafe {
            self.emit(|event| {
                sys::yaml_scalar_event_initialize(event, ptr::null(), tag, text, length, plain, quoted, style)
                    .ok
            })
        }
    }

    pub fn start(
        &mut self,
        shape: Shape,
        anchor: Option<&CString>,
        tag: &CStr,
        is_implied: bool,
        is_flow: bool,
    ) -> Result<()> {
        let anchor = anchor.map_or(ptr::null(), |anchor| anchor.as_ptr().cast());
        let tag = tag.as_ptr().cast();
        let (sequence_style, mapping_style) = if is_flow {
            (sys::YAML_FLOW_SEQUENCE_STYLE, sys::YAML_FLOW_MAPPING_STYLE)
        } else {
            (sys::YAML_BLOCK_SEQUENCE_STYLE, sys::YAML_BLOCK_MAPPING_STYLE)
        };
        // SAFETY: libyaml copies the C strings.
        unsafe {
            self.emit(|event| match shape {
                Shape::Sequence => {
                    sys::yaml_sequence_start_event_initialize(event, anchor, tag, is_implied, sequence_style)
                        .ok
                }
                Shape::Mapping => {
                    sys::yaml_mapping_start_event_initialize(event, anchor, tag, is_implied, mapping_style).ok
                }
            })
        }
    }

    pub fn end(&mut self, shape: Shape) -> Result<()> {
        // SAFETY: both calls fill the event.
        unsafe {
            self.emit(|event| match shape {
                Shape::Sequence => sys::yaml_sequence_end_event_initialize(event).ok,
                Shape::Mapping => sys::yaml_mapping_end_event_initialize(event).ok,
            })
        }
    }

    /// The bytes written so far, short of what libyaml still buffers.
    pub fn written(&self) -> usize {
        // SAFETY: `output` is live, and libyaml touches it only during `emit`.
        unsafe { (*self.output).len() }
    }

    pub fn finish(mut self, explicit_end: bool) -> Result<String> {
        // SAFETY: both calls fill the event, and libyaml is done with `output` after the second.
        unsafe {
            self.emit(|event| sys::yaml_document_end_event_initialize(event, !explicit_end).ok)?;
            self.emit(|event| sys::yaml_stream_end_event_initialize(event).ok)?;
            Ok(String::from_utf8_lossy(&*self.output).into_owned())
        }
    }

    /// # Safety
    /// `fill` sets up the event whenever it returns true. The emitter then owns and frees it.
    unsafe fn emit(&mut self, fill: impl FnOnce(*mut sys::yaml_event_t) -> bool) -> Result<()> {
        let mut event = MaybeUninit::uninit();
        unsafe {
            if !fill(event.as_mut_ptr()) || !sys::yaml_emitter_emit(self.raw, event.as_mut_ptr()).ok {
                let emitter = &*self.raw;
                bail!(Value, "Cannot write YAML: {}", copy_text(emitter.problem).unwrap_or_default());
            }
        }
        Ok(())
    }
}

impl Drop for Emitter {
    fn drop(&mut self) {
        // SAFETY: `new` made both, and nothing else points to them.
        unsafe {
            sys::yaml_emitter_delete(self.raw);
            free(self.raw);
            drop(Box::from_raw(self.output));
        }
    }
}

/// # Safety
/// `output` is an emitter's vector, and `bytes` holds `length` bytes.
unsafe fn append_output(output: *mut c_void, bytes: *mut u8, length: u64) -> c_int {
    unsafe { (*output.cast::<Vec<u8>>()).extend_from_slice(slice::from_raw_parts(bytes, length as usize)) };
    1
}
