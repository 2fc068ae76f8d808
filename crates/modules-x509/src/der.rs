//! One element of DER. Readers answer `None` for what is malformed.

use brine_value::{BigInt, Value};
use yasna::models::{ObjectIdentifier, TaggedDerValue};
use yasna::{PCBit, Tag, TagClass, tags};

#[derive(Clone, Debug, PartialEq)]
pub struct Der(TaggedDerValue);

impl Der {
    pub fn parse(bytes: &[u8]) -> Option<Self> {
        yasna::parse_der(bytes, |reader| reader.read_tagged_der()).ok().map(Self)
    }

    pub fn encode(&self) -> Vec<u8> {
        yasna::construct_der(|writer| writer.write_tagged_der(&self.0))
    }

    pub fn primitive(tag: Tag, contents: impl Into<Vec<u8>>) -> Self {
        Self(TaggedDerValue::from_tag_pc_and_bytes(tag, PCBit::Primitive, contents.into()))
    }

    fn constructed(tag: Tag, children: impl IntoIterator<Item = Self>) -> Self {
        let contents = children.into_iter().flat_map(|child| child.encode()).collect();
        Self(TaggedDerValue::from_tag_pc_and_bytes(tag, PCBit::Constructed, contents))
    }

    pub fn sequence(children: impl IntoIterator<Item = Self>) -> Self {
        Self::constructed(tags::TAG_SEQUENCE, children)
    }

    /// A sequence of the fields that are present.
    pub fn record(fields: impl IntoIterator<Item = Option<Self>>) -> Self {
        Self::sequence(fields.into_iter().flatten())
    }

    pub fn set(mut members: Vec<Self>) -> Self {
        members.sort_by_cached_key(Self::encode);
        Self::constructed(tags::TAG_SET, members)
    }

    /// `[number]` around its children.
    pub fn tagged(number: u64, children: impl IntoIterator<Item = Self>) -> Self {
        Self::constructed(Tag::context(number), children)
    }

    /// The same contents as `[number] IMPLICIT`.
    pub fn implicit(&self, number: u64) -> Self {
        Self(TaggedDerValue::from_tag_pc_and_bytes(
            Tag::context(number),
            self.0.pcbit(),
            self.contents().into(),
        ))
    }

    pub fn null() -> Self {
        Self::primitive(tags::TAG_NULL, [])
    }

    /// A flag whose default is false, and which is therefore left out unless it is set.
    pub fn flag(is_set: bool) -> Option<Self> {
        is_set.then(|| Self::primitive(tags::TAG_BOOLEAN, [0xff]))
    }

    pub fn integer(number: impl Into<BigInt>) -> Self {
        Self::primitive(tags::TAG_INTEGER, number.into().to_signed_bytes_be())
    }

    pub fn octets(bytes: impl Into<Vec<u8>>) -> Self {
        Self::primitive(tags::TAG_OCTETSTRING, bytes)
    }

    pub fn bits(bytes: &[u8]) -> Self {
        Self::primitive(tags::TAG_BITSTRING, [&[0], bytes].concat())
    }

    /// A bit string with these of its first 16 bits set, and no trailing zeros.
    pub fn named_bits(positions: impl IntoIterator<Item = usize>) -> Self {
        let word = positions.into_iter().fold(0u16, |word, position| word | (0x8000 >> position));
        let length = 16 - word.trailing_zeros() as usize;
        let unused = (length.next_multiple_of(8) - length) as u8;
        Self::primitive(tags::TAG_BITSTRING, [&[unused], &word.to_be_bytes()[..length.div_ceil(8)]].concat())
    }

    /// An identifier from its dotted form, if that is valid.
    pub fn checked_oid(dotted: &str) -> Option<Self> {
        let arcs = dotted.split('.').map(|arc| arc.parse().ok()).collect::<Option<Vec<u64>>>()?;
        let ([0 | 1, 0..40, ..] | [2, 0..0xffff_ffff, ..]) = arcs[..] else { return None };
        Self::parse(&yasna::construct_der(|writer| writer.write_oid(&ObjectIdentifier::new(arcs))))
    }

    /// One of the identifiers in this crate's tables.
    pub fn oid(dotted: &str) -> Self {
        Self::checked_oid(dotted).unwrap_or_else(Self::null)
    }

    pub fn tag(&self) -> Tag {
        self.0.tag()
    }

    /// The `number` of `[number]`.
    pub fn context_number(&self) -> Option<u64> {
        (self.tag().tag_class == TagClass::ContextSpecific).then_some(self.tag().tag_number)
    }

    pub fn contents(&self) -> &[u8] {
        self.0.value()
    }

    pub fn children(&self) -> Option<Vec<Self>> {
        let as_sequence =
            TaggedDerValue::from_tag_pc_and_bytes(tags::TAG_SEQUENCE, self.0.pcbit(), self.contents().into());
        let bytes = Self(as_sequence).encode();
        yasna::parse_der(&bytes, |reader| reader.collect_sequence_of(|item| item.read_tagged_der().map(Self)))
            .ok()
    }

    /// The children, if there are exactly `N`.
    pub fn fields<const N: usize>(&self) -> Option<[Self; N]> {
        self.children()?.try_into().ok()
    }

    pub fn child(&self, index: usize) -> Option<Self> {
        self.children()?.into_iter().nth(index)
    }

    pub fn child_with(&self, tag: Tag) -> Option<Self> {
        self.children()?.into_iter().find(|child| child.tag() == tag)
    }

    /// The child `[number]`.
    pub fn field(&self, number: u64) -> Option<Self> {
        self.child_with(Tag::context(number))
    }

    /// Reads every child, or fails as a whole.
    pub fn each<T>(&self, read: impl Fn(&Self) -> Option<T>) -> Option<Vec<T>> {
        self.children()?.iter().map(read).collect()
    }

    pub fn as_oid(&self) -> Option<String> {
        let bytes = Self::primitive(tags::TAG_OID, self.contents()).encode();
        yasna::parse_der(&bytes, |reader| reader.read_oid()).ok().map(|oid| oid.to_string())
    }

    pub fn as_integer(&self) -> BigInt {
        BigInt::from_signed_bytes_be(self.contents())
    }

    pub fn as_number(&self) -> Value {
        self.as_integer().into()
    }

    /// The whole bytes of a bit string.
    pub fn as_bits(&self) -> Option<&[u8]> {
        self.contents().get(1..)
    }

    pub fn has_bit(&self, position: usize) -> bool {
        self.contents().get(1 + position / 8).is_some_and(|byte| byte & (0x80 >> (position % 8)) != 0)
    }

    pub fn as_text(&self) -> String {
        if self.tag() != tags::TAG_BMPSTRING {
            return String::from_utf8_lossy(self.contents()).into();
        }
        let units: Vec<_> =
            self.contents().as_chunks().0.iter().map(|pair| u16::from_be_bytes(*pair)).collect();
        String::from_utf16_lossy(&units)
    }
}

/// `0A:1B`, as fingerprints are shown.
pub fn colon_hex(bytes: &[u8]) -> String {
    brine_text::hash::to_colon_hex(bytes).to_uppercase()
}

pub fn serial_text(number: &BigInt) -> String {
    colon_hex(&number.to_bytes_be().1)
}
