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
    arranged: OnceLock<Arranged>,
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
        let arranged = Arranged::new(params, "").into();
        Self { name, doc, outputter, order: "", declare: |_| {}, arranged, body: Body::Extension }
    }

    pub fn params(&'static self) -> &'static [Param] {
        &self.arranged().params
    }

    fn arranged(&'static self) -> &'static Arranged {
        self.arranged.get_or_init(|| {
            let mut params = Vec::new();
            (self.declare)(&mut params);
            Arranged::new(params, self.order)
        })
    }

    pub(crate) fn bind(&'static self, args: Args) -> Result<Slots> {
        Slots::bind(self.name, self.arranged(), args)
    }
}
