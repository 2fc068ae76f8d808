//! What higher layers hang on a node for their own functions, such as the way to the master.

use std::any::Any;
use std::sync::Arc;

/// At most one value of each type.
#[derive(Clone, Default)]
pub struct Attachments(Vec<Arc<dyn Any + Send + Sync>>);

impl Attachments {
    pub fn with<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.0.retain(|other| !other.is::<T>());
        self.0.push(Arc::new(value));
        self
    }

    pub fn get<T: 'static>(&self) -> Option<&T> {
        self.0.iter().find_map(|value| value.downcast_ref())
    }
}
