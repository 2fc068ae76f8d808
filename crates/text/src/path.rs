//! Python's `posixpath`. Nothing here looks at the disk.

pub fn is_absolute(path: &str) -> bool {
    path.starts_with('/')
}

/// Python's `normpath`: no `.`, no repeated or final slash, and `..` only at the start.
pub fn normalize(path: &str) -> String {
    // POSIX keeps exactly two leading slashes apart from one.
    let root = match path.bytes().take_while(|&byte| byte == b'/').count() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if parts.last().is_some_and(|&last| last != "..") => _ = parts.pop(),
            ".." if !root.is_empty() => {}
            _ => parts.push(part),
        }
    }
    if root.is_empty() && parts.is_empty() { ".".into() } else { format!("{root}{}", parts.join("/")) }
}

/// An absolute `tail` replaces `head`.
pub fn join(head: &str, tail: &str) -> String {
    if is_absolute(tail) || head.is_empty() {
        tail.into()
    } else if head.ends_with('/') {
        format!("{head}{tail}")
    } else {
        format!("{head}/{tail}")
    }
}

/// The directory and the last name.
pub fn split(path: &str) -> (&str, &str) {
    let (head, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
    match head.trim_end_matches('/') {
        "" => (head, name),
        directory => (directory, name),
    }
}

pub fn dirname(path: &str) -> &str {
    split(path).0
}

pub fn basename(path: &str) -> &str {
    split(path).1
}

/// Python's `splitext`. The extension keeps its dot, and a name's leading dots start none.
pub fn split_extension(path: &str) -> (&str, &str) {
    let name = basename(path).trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot))
}

/// Python's `relpath`, for two paths that are both absolute or both relative to one directory.
pub fn relative(path: &str, start: &str) -> String {
    fn names(path: &str) -> Vec<&str> {
        path.split('/').filter(|name| !matches!(*name, "" | ".")).collect()
    }
    let (path, start) = (normalize(path), normalize(start));
    let (path, start) = (names(&path), names(&start));
    let shared = path.iter().zip(&start).take_while(|(a, b)| a == b).count();
    let mut steps = vec![".."; start.len() - shared];
    steps.extend(&path[shared..]);
    if steps.is_empty() { ".".into() } else { steps.join("/") }
}
