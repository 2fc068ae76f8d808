//! Whole templates, `extends` and `block`.

use std::rc::Rc;

use brine_value::{Args, Object, Result, Str, Value, bail};

use super::frame::Frame;
use super::{Context, Evaluator};
use crate::output::Output;
use crate::runtime::File;
use crate::syntax::tree::{self, Expression, Implicit, Routine, Slot};
use crate::{Dynamic, Runtime, bind, dynamic};

/// Runs a template, and then the one that it extends.
pub fn template(runtime: &Runtime, file: Rc<File>, context: &Rc<Context>, output: &mut Output) -> Result<()> {
    context.lineage.borrow_mut().push(file);
    generation(runtime, 0, context, output)
}

fn generation(runtime: &Runtime, index: usize, context: &Rc<Context>, output: &mut Output) -> Result<()> {
    let Some(file) = context.lineage.borrow().get(index).cloned() else { return Ok(()) };
    let (root, was_muted) = (&file.named.template.root, output.is_muted);
    Evaluator::enter(runtime, Frame::new(root.frame_size, file.clone(), context.clone()), |evaluator| {
        evaluator.routine(root, output)?;
        output.is_muted = was_muted;
        generation(runtime, index + 1, context, output)
    })
}

impl Evaluator<'_> {
    fn routine(&self, routine: &Routine, output: &mut Output) -> Result<()> {
        if let Some(slot) = routine.slot_of(Implicit::Template) {
            self.runtime.release_at_end(Rc::<Context>::downgrade(&self.frame.context));
            self.frame.set(slot, Some(dynamic(Blocks(self.frame.context.clone()))));
        }
        self.scope(&routine.scope, output).map(drop)
    }

    pub(super) fn extend(&self, parent: &Expression, output: &mut Output) -> Result<()> {
        let lineage = &self.frame.context.lineage;
        if lineage.borrow().last().is_some_and(|last| !Rc::ptr_eq(last, &self.frame.file)) {
            bail!(Syntax, "extended multiple times");
        }
        let parent = self.load(&self.evaluate(parent)?)?;
        lineage.borrow_mut().push(parent);
        output.is_muted = true;
        Ok(())
    }

    pub(super) fn block(
        &self,
        name: &Str,
        locals: Option<&[(Str, Slot)]>,
        is_required: bool,
        output: &mut Output,
    ) -> Result<()> {
        let mut context = self.frame.context.clone();
        if let Some(locals) = locals {
            context = self.shared_context(locals);
            context.lineage.replace(self.frame.context.lineage.borrow().clone());
        }
        let Some(block) = Block::find(&context, name, 0).filter(|_| !output.is_muted) else { return Ok(()) };
        if is_required && block.inherited().is_none() {
            bail!(Syntax, "Required block '{name}' not found");
        }
        Evaluator::enter(self.runtime, block.new_frame(), |evaluator| block.run(evaluator, output))
    }
}

/// One template's version of a block.
struct Block {
    context: Rc<Context>,
    file: Rc<File>,
    /// The position of the file in the lineage, and of the block in the file.
    generation: usize,
    index: usize,
}

impl Block {
    fn find(context: &Rc<Context>, name: &str, first_generation: usize) -> Option<Self> {
        context.lineage.borrow().iter().enumerate().skip(first_generation).find_map(|(generation, file)| {
            let index = file.named.template.blocks.iter().position(|block| &*block.name == name)?;
            Some(Self { context: context.clone(), file: file.clone(), generation, index })
        })
    }

    fn definition(&self) -> &tree::Block {
        &self.file.named.template.blocks[self.index]
    }

    fn inherited(&self) -> Option<Self> {
        Self::find(&self.context, &self.definition().name, self.generation + 1)
    }

    /// The value of `super`.
    fn parent(&self, runtime: &Runtime) -> Value {
        let reason = || format!("there is no parent block called '{}'.", self.definition().name);
        self.inherited().map_or_else(|| runtime.undefined(&reason()), dynamic)
    }

    fn new_frame(&self) -> Frame {
        Frame::new(self.definition().routine.frame_size, self.file.clone(), self.context.clone())
    }

    fn run(&self, evaluator: Evaluator, output: &mut Output) -> Result<()> {
        let routine = &self.definition().routine;
        if let Some(slot) = routine.slot_of(Implicit::Super) {
            evaluator.frame.set(slot, Some(self.parent(evaluator.runtime)));
        }
        evaluator.routine(routine, output)
    }
}

impl Object for Block {
    fn type_name(&self) -> &'static str {
        "BlockReference"
    }
}

impl Dynamic for Block {
    fn attribute(&self, runtime: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok((name == "super").then(|| self.parent(runtime)))
    }

    fn is_callable(&self) -> bool {
        true
    }

    fn call(&self, runtime: &Runtime, args: Args) -> Result<Value> {
        bind(&self.definition().name, args, [], [])?;
        Evaluator::capture(runtime, self.new_frame(), |evaluator, output| self.run(evaluator, output))
    }
}

/// `self`, whose attributes are the blocks.
struct Blocks(Rc<Context>);

impl Object for Blocks {
    fn type_name(&self) -> &'static str {
        "TemplateReference"
    }
}

impl Dynamic for Blocks {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(Block::find(&self.0, name, 0).map(dynamic))
    }

    fn class_path(&self) -> &'static str {
        "jinja2.runtime.TemplateReference"
    }
}
