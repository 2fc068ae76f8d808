//! What `groupby` gives: a pair whose parts also have names.

use brine_value::{List, Object, Result, Value};

use crate::{Dynamic, Runtime};

pub struct Group {
    pub grouper: Value,
    pub list: List,
}

impl Group {
    pub fn to_tuple(&self) -> Value {
        Value::tuple([self.grouper.clone(), self.list.clone().into()])
    }
}

impl Object for Group {
    fn type_name(&self) -> &'static str {
        "_GroupTuple"
    }

    fn repr(&self) -> String {
        super::guarded_repr(self.list.id(), || self.to_tuple().repr())
    }

    fn to_plain(&self) -> Option<Value> {
        Some(self.to_tuple())
    }
}

impl Dynamic for Group {
    fn attribute(&self, _: &Runtime, name: &str) -> Result<Option<Value>> {
        Ok(match name {
            "grouper" => Some(self.grouper.clone()),
            "list" => Some(self.list.clone().into()),
            _ => None,
        })
    }

    fn item(&self, runtime: &Runtime, key: &Value) -> Result<Option<Value>> {
        key.as_int().map(|_| runtime.item(&self.to_tuple(), key)).transpose()
    }
}
