//! POSIX access control lists, through `getfacl` and `setfacl`.

mod entries;
mod functions;
mod states;

pub use self::functions::FUNCTIONS;
pub use self::states::STATES;
