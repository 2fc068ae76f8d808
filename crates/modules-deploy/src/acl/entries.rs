//! Reading and changing the entries of a list.

use brine_runtime::prelude::*;
use brine_toolkit::tool;
use brine_value::FromValue;

/// Whom an entry is about, apart from the name: `user`, `default:group`.
#[derive(Clone, Copy, PartialEq)]
pub struct Class {
    /// The entry is what new files in a folder inherit.
    pub is_default: bool,
    pub tag: &'static str,
}

impl Class {
    pub fn parse(text: &str) -> Option<Self> {
        let inherited = text.strip_prefix("default:").or(text.strip_prefix("d:"));
        let name = inherited.unwrap_or(text);
        let tag = ["user", "group", "mask", "other"]
            .into_iter()
            .find(|tag| *tag == name || tag.get(..1) == Some(name))?;
        Some(Self { is_default: inherited.is_some(), tag })
    }

    /// An entry as `setfacl` takes it, up to its rights.
    pub fn naming(self, name: &str) -> Result<String> {
        if name.contains([',', ':', '\n']) {
            bail!(Value, "'{name}' is not the name of one user or group");
        }
        Ok(format!("{}{}:{}", if self.is_default { "d:" } else { "" }, self.tag, name.replace('\\', r"\\")))
    }
}

/// Letters from `rwxX-`, or one octal digit.
#[derive(Clone)]
pub struct Rights(pub String);

impl FromValue for Rights {
    fn from_value(value: Value) -> Result<Self> {
        match String::from_value(value)? {
            text if matches!(text.as_bytes(), [b'0'..=b'7']) || text.chars().all(|c| "rwxX-".contains(c)) => {
                Ok(Self(text))
            }
            text => bail!(Value, "'{text}' is not a set of rights such as 'rwx'"),
        }
    }
}

impl Rights {
    pub fn bits(&self) -> u8 {
        self.0.parse().unwrap_or_else(|_| bits(&self.0.to_lowercase()))
    }

    pub fn spelled(&self) -> &str {
        if self.0.is_empty() { "-" } else { &self.0 }
    }
}

fn bits(letters: &str) -> u8 {
    [('r', 4), ('w', 2), ('x', 1)]
        .into_iter()
        .filter(|(letter, _)| letters.contains(*letter))
        .map(|(_, bit)| bit)
        .sum()
}

pub fn letters(bits: u8) -> String {
    [('r', 4), ('w', 2), ('x', 1)]
        .into_iter()
        .map(|(letter, bit)| if bits & bit == 0 { '-' } else { letter })
        .collect()
}

pub struct Entry {
    pub class: Class,
    /// Empty for the file's own user or group.
    pub name: String,
    /// What the mask leaves of its rights.
    pub bits: u8,
}

#[derive(Default)]
pub struct FileList {
    /// `file`, `owner`, `group` and perhaps `flags`.
    pub header: Dict,
    pub entries: Vec<Entry>,
}

impl FileList {
    pub fn field(&self, name: &str) -> Str {
        self.header.get(name).map(|value| value.to_str()).unwrap_or_default()
    }

    pub fn bits_of(&self, class: Class, name: &str) -> Option<u8> {
        self.entries.iter().find(|entry| entry.class == class && entry.name == name).map(|entry| entry.bits)
    }
}

/// Undoes the octal escapes in a name.
fn unescape(text: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), text.as_bytes());
    while let Some((&byte, after)) = rest.split_first() {
        let code = after.get(..3).and_then(|digits| u8::from_str_radix(str::from_utf8(digits).ok()?, 8).ok());
        let (byte, skipped) = match (byte, code) {
            (b'\\', Some(code)) => (code, 3),
            (b'\\', None) if after.starts_with(b"\\") => (byte, 1),
            _ => (byte, 0),
        };
        bytes.push(byte);
        rest = after.get(skipped..).unwrap_or_default();
    }
    String::from_utf8_lossy(&bytes).into_owned()
}

fn parse(block: &str) -> FileList {
    let mut list = FileList::default();
    for line in block.lines() {
        if let Some((field, value)) = line.strip_prefix("# ").and_then(|line| line.split_once(": ")) {
            list.header.insert(field, unescape(value));
            continue;
        }
        let mut parts = line.split('\t').next().unwrap_or_default().rsplitn(3, ':').skip(1);
        if let (Some(name), Some(class)) = (parts.next(), parts.next().and_then(Class::parse)) {
            let bits = bits(line.rsplit(':').next().unwrap_or_default());
            list.entries.push(Entry { class, name: unescape(name), bits });
        }
    }
    list
}

/// The files that a command is about.
#[derive(Clone)]
pub struct Files {
    pub paths: Vec<String>,
    pub is_recursive: bool,
}

impl Files {
    fn command(&self, view: &View, program: &str, options: &[&str]) -> Result<brine_host::Command> {
        if self.paths.is_empty() {
            bail!(Execution, "You need to specify at least one file or directory to work with!");
        }
        let command = tool::command(view, program)?.args(tool::flags([("-R", self.is_recursive)]));
        Ok(command.args(options).arg("--").args(&self.paths))
    }

    pub fn read(&self, view: &View) -> Result<Vec<FileList>> {
        let output = view.host().probe(&self.command(view, "getfacl", &["--absolute-names"])?)?;
        if !output.succeeded() {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        Ok(output.stdout_text().split_terminator("\n\n").map(parse).collect())
    }

    pub fn change(&self, context: &Context, options: &[&str]) -> Result<()> {
        let output = context.writer().run(&self.command(context, "setfacl", options)?)?;
        if !output.succeeded() {
            bail!(Execution, "{}", tool::complaint(&output));
        }
        Ok(())
    }
}
