//! msgpack as Salt reads and writes it: a `str` holds text or bytes, and only its contents say which.

use brine_value::limits::MAX_DEPTH;
use brine_value::{Data, Error, ErrorKind, Result, bail};
use jiff::civil::DateTime;
use rmp::Marker;
use rmp::encode::{self, ByteBuf};

/// What the messages around a piece of data may add to its depth.
const ENVELOPE_DEPTH: usize = 8;
/// One byte of a message can make an item of 24, so its length alone does not bound what it decodes to.
pub const MAX_ITEMS: usize = 4_000_000;

const DATETIME: u8 = 78;
const CONSTANT: u8 = 79;

/// How bytes are packed.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bytes {
    /// As Salt does on the network.
    AsStr,
    /// As Salt does on its local sockets.
    AsBin,
}

/// The contents of a `str` or a `bin`. Ciphertext that happens to be UTF-8 is unpacked as text.
pub fn bytes_of(data: &Data) -> Option<&[u8]> {
    match data {
        Data::Str(text) => Some(text.as_bytes()),
        Data::Bytes(bytes) => Some(bytes),
        _ => None,
    }
}

pub fn binary(bytes: impl AsRef<[u8]>) -> Data {
    Data::Bytes(bytes.as_ref().into())
}

/// For the network.
pub fn pack(data: &Data) -> Vec<u8> {
    let mut bytes = Vec::new();
    pack_into(&mut bytes, data, Bytes::AsStr);
    bytes
}

pub fn pack_into(output: &mut Vec<u8>, data: &Data, form: Bytes) {
    let mut buffer = ByteBuf::from_vec(std::mem::take(output));
    write(&mut buffer, data, form);
    *output = buffer.into_vec();
}

/// Writing to memory cannot fail, and no length reaches 32 bits.
fn write(output: &mut ByteBuf, data: &Data, form: Bytes) {
    match data {
        Data::None => _ = encode::write_nil(output),
        Data::Bool(flag) => _ = encode::write_bool(output, *flag),
        Data::Int(int) => _ = encode::write_sint(output, *int),
        Data::BigInt(int) => match u64::try_from(&**int) {
            Ok(int) => _ = encode::write_uint(output, int),
            Err(_) => _ = encode::write_str(output, &int.to_string()),
        },
        Data::Float(float) => _ = encode::write_f64(output, *float),
        Data::Str(text) => write_raw(output, text.as_bytes(), form),
        Data::Bytes(bytes) if form == Bytes::AsBin => _ = encode::write_bin(output, bytes),
        Data::Bytes(bytes) => write_raw(output, bytes, form),
        Data::List(items) => {
            _ = encode::write_array_len(output, items.len() as u32);
            items.iter().for_each(|item| write(output, item, form));
        }
        Data::Map(entries) => {
            _ = encode::write_map_len(output, entries.len() as u32);
            entries.iter().flat_map(|(key, value)| [key, value]).for_each(|item| write(output, item, form));
        }
    }
}

/// Without `bin`, Python has no 8-bit length either. Signatures over repacked data depend on that.
fn write_raw(output: &mut ByteBuf, bytes: &[u8], form: Bytes) {
    match bytes.len() {
        length @ 32..256 if form == Bytes::AsStr => {
            output.as_mut_vec().extend([Marker::Str16.to_u8(), 0, length as u8]);
        }
        length => _ = encode::write_str_len(output, length as u32),
    }
    output.as_mut_vec().extend_from_slice(bytes);
}

/// One whole message.
pub fn unpack(bytes: &[u8]) -> Result<Data> {
    unpack_within(bytes, MAX_ITEMS)
}

/// One whole message of at most `max_items` items, keys included.
pub fn unpack_within(bytes: &[u8], max_items: usize) -> Result<Data> {
    match first_within(bytes, max_items)? {
        Some((data, length)) if length == bytes.len() => Ok(data),
        Some(_) => bail!(Value, "A message is malformed: it goes on after its end"),
        None => bail!(Value, "A message is malformed: it is cut short"),
    }
}

/// The first message of a stream and its length, if all of it has arrived.
pub fn unpack_first(bytes: &[u8]) -> Result<Option<(Data, usize)>> {
    first_within(bytes, MAX_ITEMS)
}

fn first_within(bytes: &[u8], max_items: usize) -> Result<Option<(Data, usize)>> {
    let mut reader = Reader { rest: bytes, items_left: max_items };
    let limit = |what| Err(Error::new(ErrorKind::Limit, format!("A message {what}")));
    match reader.item(0) {
        Ok(data) => Ok(Some((data, bytes.len() - reader.rest.len()))),
        Err(Fault::CutShort) => Ok(None),
        Err(Fault::Malformed) => bail!(Value, "A message is malformed: it is not msgpack"),
        Err(Fault::TooDeep) => limit(format!("is nested more than {MAX_DEPTH} levels deep")),
        Err(Fault::TooMany) => limit(format!("has more than {max_items} items")),
    }
}

enum Fault {
    CutShort,
    Malformed,
    TooDeep,
    TooMany,
}

type Read<T> = std::result::Result<T, Fault>;

struct Reader<'a> {
    rest: &'a [u8],
    items_left: usize,
}

impl<'a> Reader<'a> {
    fn item(&mut self, depth: usize) -> Read<Data> {
        if depth > MAX_DEPTH + ENVELOPE_DEPTH {
            return Err(Fault::TooDeep);
        }
        let marker = Marker::from_u8(self.number(1)? as u8);
        let number = self.number_after(marker)?;
        let length = usize::try_from(number).unwrap_or(usize::MAX);
        Ok(match marker {
            Marker::Reserved => return Err(Fault::Malformed),
            Marker::Null => Data::None,
            Marker::True | Marker::False => Data::Bool(marker == Marker::True),
            Marker::FixPos(_) | Marker::U8 | Marker::U16 | Marker::U32 | Marker::U64 => i64::try_from(number)
                .map_or_else(|_| Data::BigInt(std::sync::Arc::new(number.into())), Data::Int),
            Marker::FixNeg(int) => Data::Int(int.into()),
            Marker::I8 => Data::Int((number as i8).into()),
            Marker::I16 => Data::Int((number as i16).into()),
            Marker::I32 => Data::Int((number as i32).into()),
            Marker::I64 => Data::Int(number as i64),
            Marker::F32 => Data::Float(f32::from_bits(number as u32).into()),
            Marker::F64 => Data::Float(f64::from_bits(number)),
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                text_or_bytes(self.take(length)?)
            }
            Marker::Bin8 | Marker::Bin16 | Marker::Bin32 => binary(self.take(length)?),
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                self.reserve(length)?;
                Data::List((0..length).map(|_| self.item(depth + 1)).collect::<Read<_>>()?)
            }
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                self.reserve(length.saturating_mul(2))?;
                let entries = (0..length).map(|_| Ok((self.key(depth + 1)?, self.item(depth + 1)?)));
                Data::Map(entries.collect::<Read<_>>()?)
            }
            _ => self.extension(length, depth)?,
        })
    }

    /// The value or the length that belongs to a marker.
    fn number_after(&mut self, marker: Marker) -> Read<u64> {
        use Marker::*;
        match marker {
            FixPos(number) | FixStr(number) | FixArray(number) | FixMap(number) => Ok(number.into()),
            Null | True | False | Reserved | FixNeg(_) => Ok(0),
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 => Ok(1 << (marker.to_u8() - FixExt1.to_u8())),
            U8 | I8 | Str8 | Bin8 | Ext8 => self.number(1),
            U16 | I16 | Str16 | Bin16 | Ext16 | Array16 | Map16 => self.number(2),
            U32 | I32 | F32 | Str32 | Bin32 | Ext32 | Array32 | Map32 => self.number(4),
            U64 | I64 | F64 => self.number(8),
        }
    }

    /// Python can hash a scalar or a tuple of them, and nothing else.
    fn key(&mut self, depth: usize) -> Read<Data> {
        let is_scalar = |data: &Data| !matches!(data, Data::List(_) | Data::Map(_));
        let key = self.item(depth)?;
        let is_hashable = key.as_list().map_or_else(|| is_scalar(&key), |items| items.iter().all(is_scalar));
        if is_hashable { Ok(key) } else { Err(Fault::Malformed) }
    }

    /// A time or one of Salt's constants becomes the text that Python prints for it.
    fn extension(&mut self, length: usize, depth: usize) -> Read<Data> {
        let (kind, body) = (self.number(1)? as u8, self.take(length)?);
        match kind {
            DATETIME => {
                let time = DateTime::strptime("%Y%m%dT%H:%M:%S%.f", body).map_err(|_| Fault::Malformed)?;
                let fraction = if time.subsec_nanosecond() == 0 { "" } else { "%.6f" };
                Ok(time.strftime(&format!("%Y-%m-%d %H:%M:%S{fraction}")).to_string().into())
            }
            CONSTANT => {
                let mut inner = Reader { rest: body, items_left: 2 };
                match inner.item(depth + 1).map_err(|_| Fault::Malformed)?.as_list() {
                    Some([Data::Str(name), _]) => Ok(format!("<Constant.{name}>").into()),
                    _ => Err(Fault::Malformed),
                }
            }
            _ => Ok(text_or_bytes(body)),
        }
    }

    fn reserve(&mut self, items: usize) -> Read<()> {
        self.items_left = self.items_left.checked_sub(items).ok_or(Fault::TooMany)?;
        Ok(())
    }

    fn number(&mut self, width: usize) -> Read<u64> {
        Ok(self.take(width)?.iter().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    }

    fn take(&mut self, length: usize) -> Read<&'a [u8]> {
        self.rest.split_off(..length).ok_or(Fault::CutShort)
    }
}

fn text_or_bytes(bytes: &[u8]) -> Data {
    str::from_utf8(bytes).map_or_else(|_| binary(bytes), Data::from)
}
