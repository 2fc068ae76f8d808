//! [`Data`] within typed messages, in any self-describing format.

use std::fmt;

use num_traits::ToPrimitive;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Data;
use crate::limits::MAX_DEPTH;

impl Serialize for Data {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::None => out.serialize_unit(),
            Self::Bool(flag) => out.serialize_bool(*flag),
            Self::Int(int) => out.serialize_i64(*int),
            // Past 64 bits Salt sends decimal text too.
            Self::BigInt(int) => match int.to_u64() {
                Some(int) => out.serialize_u64(int),
                None => out.collect_str(int),
            },
            Self::Float(float) => out.serialize_f64(*float),
            Self::Str(text) => out.serialize_str(text),
            Self::Bytes(bytes) => out.serialize_bytes(bytes),
            Self::List(items) => out.collect_seq(items.iter()),
            Self::Map(entries) => out.collect_map(entries.iter().map(|(key, value)| (key, value))),
        }
    }
}

impl<'de> Deserialize<'de> for Data {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        AtDepth(0).deserialize(input)
    }
}

#[derive(Clone, Copy)]
struct AtDepth(usize);

impl<'de> DeserializeSeed<'de> for AtDepth {
    type Value = Data;

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<Data, D::Error> {
        if self.0 > MAX_DEPTH {
            return Err(de::Error::custom(format!("data is nested more than {MAX_DEPTH} levels deep")));
        }
        input.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for AtDepth {
    type Value = Data;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("plain data")
    }

    fn visit_unit<E>(self) -> Result<Data, E> {
        Ok(Data::None)
    }

    fn visit_none<E>(self) -> Result<Data, E> {
        Ok(Data::None)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Data, E> {
        Ok(Data::Bool(flag))
    }

    fn visit_i64<E>(self, int: i64) -> Result<Data, E> {
        Ok(Data::Int(int))
    }

    fn visit_u64<E>(self, int: u64) -> Result<Data, E> {
        Ok(i64::try_from(int).map_or_else(|_| Data::BigInt(crate::BigInt::from(int).into()), Data::Int))
    }

    fn visit_f64<E>(self, float: f64) -> Result<Data, E> {
        Ok(Data::Float(float))
    }

    fn visit_str<E>(self, text: &str) -> Result<Data, E> {
        Ok(text.into())
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> Result<Data, E> {
        Ok(Data::Bytes(bytes.into()))
    }

    // Neither of these trusts the declared length: it may come from a peer.
    fn visit_seq<A: SeqAccess<'de>>(self, mut input: A) -> Result<Data, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = input.next_element_seed(Self(self.0 + 1))? {
            items.push(item);
        }
        Ok(Data::List(items.into()))
    }

    fn visit_map<A: MapAccess<'de>>(self, mut input: A) -> Result<Data, A::Error> {
        let mut entries = Vec::new();
        while let Some(entry) = input.next_entry_seed(Self(self.0 + 1), Self(self.0 + 1))? {
            entries.push(entry);
        }
        Ok(Data::Map(entries.into()))
    }
}
