//! Puts a function's parameters in the order that callers know, whatever groups they were declared in.

use crate::{Literal, Param, ParamKind};

pub(crate) struct Arranged {
    /// As callers see them.
    pub params: Vec<Param>,
    /// Where in `params` each declared parameter is.
    pub places: Vec<usize>,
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
        Self { params: numbered.into_iter().map(|(_, param)| param).collect(), places }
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
