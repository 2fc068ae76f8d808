//! Renderers, driven through a context as their callers drive them.

mod expressions;
mod node;
mod pipelines;
