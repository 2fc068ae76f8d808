//! Top files and the pillar compiler.

mod compiler;
mod decrypt;
mod external;
mod local;
pub mod mask;
pub mod sls;
pub mod top;

pub use decrypt::decrypt;
pub use external::register;
pub use local::LocalPillar;
