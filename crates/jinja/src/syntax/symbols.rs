//! Which slot each name means, by Jinja's rules of scope.
//!
//! A scope's names are all declared before anything inside it is bound, so a macro sees a name
//! that is assigned below it. A name that a scope assigns starts there with its outer value.

use brine_value::Str;
use foldhash::HashMap;

use super::tree::{Implicit, Slot, Variable};

#[derive(Clone, Copy)]
struct Symbol {
    /// The depth of its frame, and its index there.
    place: Option<(usize, usize)>,
    falls_back: bool,
}

#[derive(Default)]
struct Level {
    symbols: HashMap<Str, Symbol>,
    locals: Vec<(usize, Option<Slot>)>,
    /// Each with its slot, and whether it has been used.
    implicit: Vec<(Implicit, usize, bool)>,
    is_top_level: bool,
}

/// What is known of a scope once it has been left.
pub struct Layout {
    pub locals: Vec<(usize, Option<Slot>)>,
    pub implicit: Vec<(Implicit, usize)>,
}

#[derive(Default)]
pub struct Symbols {
    outer: Vec<Level>,
    level: Level,
    outer_frame_sizes: Vec<usize>,
    frame_size: usize,
    pub assigned: Vec<Str>,
}

impl Symbols {
    pub fn enter_frame(&mut self) {
        self.outer_frame_sizes.push(std::mem::take(&mut self.frame_size));
    }

    /// Gives the size of the frame.
    pub fn leave_frame(&mut self) -> usize {
        std::mem::replace(&mut self.frame_size, self.outer_frame_sizes.pop().unwrap_or_default())
    }

    pub fn enter_scope(&mut self, is_top_level: bool) {
        self.outer.push(std::mem::replace(&mut self.level, Level { is_top_level, ..Level::default() }));
    }

    pub fn leave_scope(&mut self) -> Layout {
        let left = std::mem::replace(&mut self.level, self.outer.pop().unwrap_or_default());
        let used = left.implicit.into_iter().filter(|(.., is_used)| *is_used);
        Layout { locals: left.locals, implicit: used.map(|(name, index, _)| (name, index)).collect() }
    }

    pub fn is_top_level(&self) -> bool {
        self.level.is_top_level
    }

    /// Declares a name that is given its value as the scope is entered, and gives its slot.
    pub fn declare_parameter(&mut self, name: &Str) -> usize {
        self.assigned.push(name.clone());
        self.allocate(name.clone(), false)
    }

    /// A parameter of the same name takes its place.
    pub fn declare_implicit(&mut self, implicit: Implicit) {
        if !self.level.symbols.contains_key(implicit.name()) {
            let index = self.allocate(implicit.name().into(), false);
            self.level.implicit.push((implicit, index, false));
        }
    }

    pub fn declare_read(&mut self, name: &Str) {
        if self.find(name).is_none() {
            self.level.symbols.insert(name.clone(), Symbol { place: None, falls_back: true });
        }
    }

    /// A name that is assigned before it is read, and not within an `if`, hides the context's.
    pub fn declare_assignment(&mut self, name: &Str, is_conditional: bool) {
        if self.level.symbols.get(name).is_some_and(|symbol| symbol.place.is_some()) {
            return;
        }
        let earlier = self.find(name);
        let index = self.allocate(name.clone(), earlier.map_or(is_conditional, |symbol| symbol.falls_back));
        let first_value = earlier.and_then(|symbol| self.slot(symbol));
        self.level.locals.push((index, first_value));
        self.assigned.push(name.clone());
    }

    pub fn bind(&mut self, variable: &mut Variable) {
        self.mark_used(&variable.name);
        if let Some(symbol) = self.find(&variable.name) {
            (variable.slot, variable.falls_back) = (self.slot(symbol), symbol.falls_back);
        }
        variable.is_top_level = self.level.is_top_level;
    }

    /// As in Jinja, a use counts for every enclosing macro or loop, and not only the nearest.
    pub fn mark_used(&mut self, name: &str) {
        let implicit = self.outer.iter_mut().chain([&mut self.level]).flat_map(|level| &mut level.implicit);
        implicit.filter(|(implicit, ..)| implicit.name() == name).for_each(|(.., is_used)| *is_used = true);
    }

    /// The slots in sight, outermost first, but for those at the top level, which the context has.
    pub fn locals(&self) -> Vec<(Str, Slot)> {
        let levels = self.outer.iter().chain([&self.level]).filter(|level| !level.is_top_level);
        let symbols = levels.flat_map(|level| &level.symbols);
        symbols.filter_map(|(name, symbol)| Some((name.clone(), self.slot(*symbol)?))).collect()
    }

    fn allocate(&mut self, name: Str, falls_back: bool) -> usize {
        let index = self.frame_size;
        self.frame_size += 1;
        self.level
            .symbols
            .insert(name, Symbol { place: Some((self.outer_frame_sizes.len(), index)), falls_back });
        index
    }

    fn find(&self, name: &str) -> Option<Symbol> {
        self.outer.iter().chain([&self.level]).rev().find_map(|level| level.symbols.get(name)).copied()
    }

    fn slot(&self, symbol: Symbol) -> Option<Slot> {
        symbol.place.map(|(depth, index)| Slot { frames_out: self.outer_frame_sizes.len() - depth, index })
    }
}
