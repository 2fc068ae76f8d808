//! Jinja's global functions.

use std::cell::Cell;
use std::rc::Rc;

use brine_text::size;
use brine_value::{Args, Dict, Object, Result, Tuple, Value, bail};

use super::integer_or;
use crate::limits::MAX_RANGE;
use crate::markup::markup_if;
use crate::objects::{DictClass, Namespace, Range};
use crate::{Dynamic, Library, Runtime, bind, callable, dynamic, methods, truth};

pub static LIBRARY: Library = Library {
    functions: &[
        ("range", range),
        ("namespace", |runtime, args| Ok(dynamic(Namespace::new(runtime, new_dict(args)?)))),
        ("cycler", cycler),
        ("joiner", joiner),
        ("lipsum", filler_text),
    ],
    objects: &[("dict", || dynamic(DictClass))],
    ..Library::EMPTY
};

/// Python's `dict(...)`.
pub fn new_dict(args: Args) -> Result<Dict> {
    let dict = Dict::new();
    methods::call(&dict.clone().into(), "update", args)?;
    Ok(dict)
}

fn range(_: &Runtime, args: Args) -> Result<Value> {
    let ([first], [second, step]) = bind("range", args, ["stop"], ["stop", "step"])?;
    let (first, step) = (methods::integer(&first)?, integer_or(step, 1)?);
    if step == 0 {
        bail!(Value, "range() arg 3 must not be zero");
    }
    let range = match second {
        Some(stop) => Range::new(first, methods::integer(&stop)?, step),
        None => Range::new(0, first, step),
    };
    if range.length > MAX_RANGE {
        bail!(Limit, "Range too big. The sandbox blocks ranges larger than MAX_RANGE ({MAX_RANGE}).");
    }
    Ok(dynamic(range))
}

fn joiner(_: &Runtime, args: Args) -> Result<Value> {
    let ([], [separator]) = bind("joiner", args, [], ["sep"])?;
    // A tuple frees deeply nested items without recursion.
    let answers = Tuple::from(vec!["".into(), separator.unwrap_or_else(|| ", ".into())]);
    let next = Cell::new(0);
    Ok(callable("joiner", move |_, _| Ok(answers.get(next.replace(1)).into())))
}

fn cycler(_: &Runtime, args: Args) -> Result<Value> {
    if args.positional.is_empty() {
        bail!(Value, "at least one item has to be provided");
    }
    Ok(dynamic(Cycler { items: args.positional.into(), position: Rc::default() }))
}

#[derive(Clone)]
struct Cycler {
    items: Tuple,
    position: Rc<Cell<usize>>,
}

impl Cycler {
    /// Gives the item at the old position.
    fn move_to(&self, position: usize) -> Value {
        self.items.get(self.position.replace(position % self.items.len())).into()
    }
}

impl Object for Cycler {
    fn type_name(&self) -> &'static str {
        "Cycler"
    }
}

impl Dynamic for Cycler {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        let this = self.clone();
        Ok(Some(match name {
            "current" => self.items.get(self.position.get()).into(),
            "items" => this.items.into(),
            "pos" => self.position.get().into(),
            "next" => callable(name, move |_, _| Ok(this.move_to(this.position.get() + 1))),
            "reset" => callable(name, move |_, _| {
                this.move_to(0);
                Ok(Value::None)
            }),
            _ => return Ok(None),
        }))
    }
}

const FILLER: &str = "lorem ipsum dolor sit amet consectetur adipiscing elit sed do eiusmod tempor incididunt \
                      ut labore et dolore magna aliqua enim ad minim veniam quis nostrud exercitation ullamco";

fn filler_text(_: &Runtime, args: Args) -> Result<Value> {
    let ([], [count, is_html, fewest, most]) = bind("lipsum", args, [], ["n", "html", "min", "max"])?;
    let natural =
        |argument, default| integer_or(argument, default).map(|it| usize::try_from(it).unwrap_or(0));
    let (count, fewest, most) = (natural(count, 5)?, natural(fewest, 20)?.max(1), natural(most, 100)?);
    if most <= fewest {
        bail!(Value, "lipsum() needs a max above its min");
    }
    let vocabulary: Vec<_> = FILLER.split(' ').collect();
    let longest = vocabulary.iter().map(|word| word.len() + 1).max().unwrap_or_default();
    size::check(count.saturating_mul(most).saturating_mul(longest))?;
    let is_html = is_html.as_ref().map_or(Ok(true), truth)?;
    let paragraph = |_| {
        let words = (1..fastrand::usize(fewest..most)).filter_map(|_| fastrand::choice(&vocabulary));
        let sentence = words.fold("Lorem".to_owned(), |sentence, word| sentence + " " + word);
        if is_html { format!("<p>{sentence}.</p>") } else { sentence + "." }
    };
    let paragraphs: Vec<_> = (0..count).map(paragraph).collect();
    Ok(markup_if(is_html, paragraphs.join(if is_html { "\n" } else { "\n\n" })))
}
