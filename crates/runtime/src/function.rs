//! One declared function.

use std::sync::OnceLock;

use brine_value::{Args, Result, Value};

use crate::order::Arranged;
use crate::{Context, Param, Plan, Slots, View};

/// The static entry that `#[function]` or `#[state]` makes.
pub struct Function {
    /// Without the module: `managed`.
    pub name: &'static str,
    pub doc: &'static str,
    /// The outputter to use when the operator names none.
    pub outputter: Option<&'static str>,
    order: &'static str,
    declare: fn(&mut Vec<Param>),
    /// Boxed, since every start of the program writes to each page that holds an entry.
    arranged: OnceLock<Box<Arranged>>,
    pub body: Body,
}

pub enum Body {
    Reads(fn(&View, &mut Slots) -> Result<Value>),
    Writes(fn(&Context, &mut Slots) -> Result<Value>),
    Plans(fn(&View, &mut Slots) -> Result<Plan>),
    /// A user's own function, which [`crate::Extensions`] binds and runs.
    Extension,
}

impl Function {
    #[doc(hidden)]
    pub const fn new(
        name: &'static str,
        doc: &'static str,
        outputter: Option<&'static str>,
        order: &'static str,
        declare: fn(&mut Vec<Param>),
        body: Body,
    ) -> Self {
        Self { name, doc, outputter, order, declare, arranged: OnceLock::new(), body }
    }

    pub fn extension(
        name: &'static str,
        doc: &'static str,
        outputter: Option<&'static str>,
        params: Vec<Param>,
    ) -> Self {
        let arranged = Box::new(Arranged::new(params, "")).into();
        Self { name, doc, outputter, order: "", declare: |_| {}, arranged, body: Body::Extension }
    }

    pub fn params(&'static self) -> &'static [Param] {
        &self.arranged().params
    }

    /// Whether it has a parameter that this keyword fills.
    pub fn takes(&'static self, keyword: &str) -> bool {
        self.arranged().named.contains_key(keyword)
    }

    /// Whether it has `**kwargs`.
    pub fn takes_any(&'static self) -> bool {
        self.arranged().keywords.is_some()
    }

    pub fn required(&'static self) -> impl Iterator<Item = &'static str> {
        self.arranged().required.iter().map(|&place| self.params()[place].name)
    }

    fn arranged(&'static self) -> &'static Arranged {
        self.arranged.get_or_init(|| {
            let mut params = Vec::new();
            (self.declare)(&mut params);
            Box::new(Arranged::new(params, self.order))
        })
    }

    pub(crate) fn bind(&'static self, args: Args) -> Result<Slots> {
        Slots::bind(self.name, self.arranged(), args)
    }
}
