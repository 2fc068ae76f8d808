//! Puts a function's parameters in the order that callers know, whatever groups they were declared in.

use brine_value::Str;
use foldhash::HashMap;

use crate::{Literal, Param, ParamKind};

pub(crate) struct Arranged {
    /// As callers see them.
    pub params: Vec<Param>,
    /// Where in `params` each declared parameter is.
    pub places: Vec<usize>,
    /// Where each that a keyword can fill is.
    pub named: HashMap<&'static str, usize>,
    pub required: Vec<usize>,
    pub rest: Option<usize>,
    pub keywords: Option<usize>,
    /// Each default that is text, made once.
    pub texts: Vec<Option<Str>>,
}

impl Arranged {
    /// `order` is the option of that name, which the crate's documentation describes.
    pub fn new(declared: Vec<Param>, order: &'static str) -> Self {
        let mut numbered: Vec<_> = declared.into_iter().enumerate().collect();
        for (place, word) in order.split_whitespace().enumerate() {
            let (name, kind) = parse(word);
            let found = numbered.iter().skip(place).position(|(_, param)| param.name == name);
            debug_assert!(found.is_some(), "'{name}' is not a parameter, or is listed twice, in: {order}");
            if let Some(distance) = found {
                numbered[place..=place + distance].rotate_right(1);
                let (_, param) = &mut numbered[place];
                param.kind = kind.unwrap_or(param.kind);
            }
        }
        let mut places = vec![0; numbered.len()];
        numbered.iter().enumerate().for_each(|(place, &(number, _))| places[number] = place);
        let params: Vec<Param> = numbered.into_iter().map(|(_, param)| param).collect();
        let of_kind =
            |kind| (0..params.len()).filter(|&place| params[place].kind == kind).collect::<Vec<_>>();
        let text = |param: &Param| match param.kind {
            ParamKind::Optional(Literal::Str(text)) => Some(text.into()),
            _ => None,
        };
        let named = params.iter().enumerate().filter(|(_, param)| param.is_named());
        Self {
            named: named.rev().map(|(place, param)| (param.name, place)).collect(),
            required: of_kind(ParamKind::Required),
            rest: of_kind(ParamKind::Rest).first().copied(),
            keywords: of_kind(ParamKind::Keywords).first().copied(),
            texts: params.iter().map(text).collect(),
            params,
            places,
        }
    }
}

fn parse(word: &'static str) -> (&'static str, Option<ParamKind>) {
    let Some((name, default)) = word.split_once('=') else {
        return word.strip_suffix('!').map_or((word, None), |name| (name, Some(ParamKind::Required)));
    };
    let default = match default {
        "None" => Literal::None,
        "True" => Literal::Bool(true),
        "False" => Literal::Bool(false),
        other => other.parse().map_or(Literal::Str(other.trim_matches('\'')), Literal::Int),
    };
    (name, Some(ParamKind::Optional(default)))
}
