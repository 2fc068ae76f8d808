//! The comment box that warns people off a managed file.

use brine_runtime::prelude::*;
use brine_text::wrap;

const TITLE: &str = "THIS FILE IS MANAGED BY SALT - DO NOT EDIT";
const TEXT: &str = "The contents of this file are managed by Salt. \
    Any changes to this file may be overwritten automatically and without warning.";

#[derive(Params)]
pub(super) struct Frame {
    #[default(72)]
    width: u16,
    #[default("#")]
    commentchar: Str,
    #[default("#")]
    borderchar: Str,
    blockstart: Option<String>,
    blockend: Option<String>,
}

/// Returns a comment box that says that a file is managed. `commentchar` starts and ends each line,
/// and `blockstart` and `blockend` are lines to put around the box, such as `/*` and `*/`.
///
///     {{ salt['slsutil.banner'](commentchar='//', borderchar='-') }}
#[function]
pub(super) fn banner(
    #[group] frame: Frame,
    title: Option<&str>,
    text: Option<&str>,
    #[default(false)] newline: bool,
) -> Result<String> {
    let (width, mark) = (usize::from(frame.width), &*frame.commentchar);
    let (left, right) = (mark.trim_end(), mark.trim());
    let length = |text: &str| text.chars().count();
    let inside = width.saturating_sub(length(left) + length(right));
    if inside <= 2 {
        bail!(Execution, "Width is too small to render banner");
    }
    let room = inside - 2;
    let border: String = frame.borderchar.chars().take(1).collect();
    let border = format!("{mark}{}{right}", border.repeat(inside));
    let spacer = format!("{mark}{}{mark}", " ".repeat(width.saturating_sub(2 * length(mark))));
    let boxed = |line: String| format!("{left} {line:room$} {right}");
    // As Python centres: an odd space goes on the left only when the width is odd.
    let centred = |line: String| " ".repeat((room - length(&line) + room % 2) / 2) + &line;

    let mut lines = Vec::from_iter(frame.blockstart);
    lines.extend([border.clone(), spacer.clone()]);
    lines.extend(wrap::lines(title.unwrap_or(TITLE), room).into_iter().map(centred).map(boxed));
    lines.push(spacer);
    lines.extend(wrap::lines(text.unwrap_or(TEXT), room).into_iter().map(boxed));
    lines.push(border);
    lines.extend(frame.blockend);
    lines.extend(newline.then(String::new));
    Ok(lines.join("\n"))
}
