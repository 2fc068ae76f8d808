//! Python's `pprint.pformat`.

use brine_value::{Dict, Value, str_repr};

use crate::lines;

const WIDTH: usize = 80;

/// The `repr` with sorted keys, broken over lines where it is too wide. `indent` is the spaces a level.
pub fn format(value: &Value, indent: usize) -> String {
    // What holds itself cannot be walked to the end, and `repr` knows where to stop.
    if value.freeze().is_err() {
        return value.repr();
    }
    let mut printer = Printer { indent, out: String::new() };
    printer.value(&sorted(value), Room { column: 0, reserved: 0 });
    printer.out
}

fn sorted(value: &Value) -> Value {
    match value {
        Value::List(items) => Value::List(items.items().iter().map(sorted).collect()),
        Value::Tuple(items) => Value::tuple(items.iter().map(sorted)),
        Value::Dict(dict) => Value::Dict(sorted_dict(dict)),
        Value::Set(members) => Value::Set(sorted_dict(members)),
        _ => value.clone(),
    }
}

fn sorted_dict(dict: &Dict) -> Dict {
    // Keys that do not compare are grouped by the name of their type.
    let by_type =
        |(key, value): (Value, Value)| (Value::tuple([key.type_name().into(), key.clone()]), (key, value));
    let pairs = Value::sort_by_key(dict.pairs(), |(key, _)| key).or_else(|_| {
        let keyed = Value::sort_by_key(dict.pairs().into_iter().map(by_type).collect(), |(rank, _)| rank);
        keyed.map(|keyed| keyed.into_iter().map(|(_, pair)| pair).collect())
    });
    pairs.unwrap_or_else(|_| dict.pairs()).into_iter().map(|(key, value)| (key, sorted(&value))).collect()
}

/// Where a value starts, and how many columns the brackets that follow it need.
#[derive(Clone, Copy)]
struct Room {
    column: usize,
    reserved: usize,
}

impl Room {
    fn fits(self, text: &str) -> bool {
        self.column + text.chars().count() + self.reserved <= WIDTH
    }
}

struct Printer {
    indent: usize,
    out: String,
}

impl Printer {
    fn value(&mut self, value: &Value, room: Room) {
        let one_line = value.repr();
        match value {
            _ if room.fits(&one_line) || !value.is_true() => self.out += &one_line,
            Value::Str(text) => self.text(text, room),
            Value::List(items) => self.members("[", "]", &items.items(), room, Self::value),
            Value::Tuple(items) => {
                self.members("(", if items.len() == 1 { ",)" } else { ")" }, items, room, Self::value)
            }
            Value::Set(members) => self.members("{", "}", &members.keys(), room, Self::value),
            Value::Dict(dict) => self.members("{", "}", &dict.pairs(), room, Self::entry),
            _ => self.out += &one_line,
        }
    }

    fn entry(&mut self, (key, value): &(Value, Value), room: Room) {
        let label = key.repr() + ": ";
        self.out += &label;
        self.value(value, Room { column: room.column + label.chars().count(), ..room });
    }

    fn members<T>(
        &mut self,
        open: &str,
        close: &str,
        members: &[T],
        room: Room,
        print: fn(&mut Self, &T, Room),
    ) {
        let column = room.column + self.indent;
        self.out += open;
        self.out += &" ".repeat(self.indent.saturating_sub(1));
        for (index, member) in members.iter().enumerate() {
            if index > 0 {
                self.out += ",\n";
                self.out += &" ".repeat(column);
            }
            let reserved = if index + 1 == members.len() { room.reserved + close.len() } else { 1 };
            print(self, member, Room { column, reserved });
        }
        self.out += close;
    }

    /// Adjacent literals, broken after lines and words. Outside any container they need parentheses.
    fn text(&mut self, text: &str, room: Room) {
        let is_outermost = self.out.is_empty();
        let room = if is_outermost { Room { column: 1, reserved: 1 } } else { room };
        let (lines, mut literals) = (lines::split(text, true), Vec::new());
        for (line_index, line) in lines.iter().enumerate() {
            let (words, mut current) = (words(line), String::new());
            for (word_index, word) in words.iter().enumerate() {
                let is_last = line_index + 1 == lines.len() && word_index + 1 == words.len();
                let room = if is_last { room } else { Room { reserved: 0, ..room } };
                if !current.is_empty() && !room.fits(&str_repr(&(current.clone() + word))) {
                    literals.push(str_repr(&std::mem::take(&mut current)));
                }
                current += word;
            }
            literals.push(str_repr(&current));
        }
        let joined = literals.join(&format!("\n{}", " ".repeat(room.column)));
        self.out += &if is_outermost && literals.len() > 1 { format!("({joined})") } else { joined };
    }
}

/// Each word with the white space after it.
fn words(mut line: &str) -> Vec<&str> {
    let mut words = Vec::new();
    while !line.is_empty() {
        let rest = line.trim_start_matches(|c| !lines::is_space(c)).trim_start_matches(lines::is_space);
        words.push(&line[..line.len() - rest.len()]);
        line = rest;
    }
    words
}
