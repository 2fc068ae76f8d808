//! Macros that turn a Rust signature into a Salt one. `brine_runtime` re-exports and documents them.
//!
//! They only describe parameters; binding itself is ordinary code in `brine_runtime`.

use proc_macro::TokenStream;
use proc_macro2::TokenStream as Tokens;
use quote::{ToTokens, format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Expr, FnArg, Ident, ItemFn, ItemStruct, Lit, LitStr, Meta, Pat, Result, Type};

#[proc_macro_attribute]
pub fn function(options: TokenStream, item: TokenStream) -> TokenStream {
    declare(options, item, false).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_attribute]
pub fn state(options: TokenStream, item: TokenStream) -> TokenStream {
    declare(options, item, true).unwrap_or_else(Error::into_compile_error).into()
}

#[proc_macro_derive(Params, attributes(default, group))]
pub fn params(item: TokenStream) -> TokenStream {
    derive_params(item).unwrap_or_else(Error::into_compile_error).into()
}

/// One parameter: how to list it, how to take its value, and how to pass that on.
struct Parameter {
    ident: Ident,
    declare: Tokens,
    take: Tokens,
    pass: Tokens,
}

impl Parameter {
    /// Consumes the `default` and `group` attributes.
    fn parse(ident: &Ident, ty: &Type, attrs: &mut Vec<Attribute>) -> Result<Self> {
        let mut remove = |name| Some(attrs.remove(attrs.iter().position(|attr| attr.path().is_ident(name))?));
        let (group, default) = (remove("group"), remove("default"));
        let (name, spelling) = (salt_name(ident), spelling(ty));
        let local = format_ident!("bound_{}", name.trim_matches('_'));
        let kind = match (default, spelling.as_str()) {
            (Some(default), _) => {
                let default = literal(&default.parse_args()?);
                quote!(Optional(::brine_runtime::Literal::#default))
            }
            (None, "Rest") => quote!(Rest),
            (None, "Keywords") => quote!(Keywords),
            (None, ty) if ty.starts_with("Option<") => quote!(Optional(::brine_runtime::Literal::None)),
            (None, _) => quote!(Required),
        };
        let declare = match group {
            Some(_) => quote!(<#ty as ::brine_runtime::Params>::declare(params);),
            None => quote! {
                params.push(::brine_runtime::Param { name: #name, kind: ::brine_runtime::ParamKind::#kind });
            },
        };
        let (take, pass) = match spelling.as_str() {
            _ if group.is_some() => (quote!(<#ty as ::brine_runtime::Params>::take(slots)?), quote!(#local)),
            "&str" => (quote!(slots.take::<::std::sync::Arc<str>>()?), quote!(&#local)),
            "Option<&str>" => {
                (quote!(slots.take::<Option<::std::sync::Arc<str>>>()?), quote!(#local.as_deref()))
            }
            _ => (quote!(slots.take::<#ty>()?), quote!(#local)),
        };
        Ok(Self { ident: local, declare, take, pass })
    }
}

fn spelling(ty: &Type) -> String {
    ty.to_token_stream().to_string().replace(' ', "")
}

/// Underscores at either end mark a keyword or an unused parameter in Rust, and are dropped.
/// A raw name, such as `r#id_`, is kept as it is.
fn salt_name(ident: &Ident) -> String {
    let name = ident.unraw().to_string();
    if name.starts_with("__") || ident.to_string().starts_with("r#") {
        name
    } else {
        name.trim_matches('_').to_owned()
    }
}

fn literal(default: &Expr) -> Tokens {
    let mut unsigned = default;
    while let Expr::Unary(negated) = unsigned {
        unsigned = &negated.expr;
    }
    match unsigned {
        Expr::Lit(expr) => match expr.lit {
            Lit::Bool(_) => quote!(Bool(#default)),
            Lit::Int(_) => quote!(Int(#default)),
            Lit::Float(_) => quote!(Float(#default)),
            _ => quote!(Str(#default)),
        },
        // `None`, or `Unset`.
        variant => quote!(#variant),
    }
}

fn documentation(attrs: &[Attribute]) -> String {
    let lines = attrs.iter().filter_map(|attr| match &attr.meta {
        Meta::NameValue(doc) if doc.path.is_ident("doc") => {
            syn::parse2::<LitStr>(doc.value.to_token_stream()).ok()
        }
        _ => None,
    });
    let unindent = |line: String| line.strip_prefix(' ').unwrap_or(&line).to_owned();
    lines.map(|line| unindent(line.value())).collect::<Vec<_>>().join("\n")
}

fn declare(options: TokenStream, item: TokenStream, is_state: bool) -> Result<Tokens> {
    let mut item: ItemFn = syn::parse(item)?;
    let (ident, vis) = (item.sig.ident.clone(), item.vis.clone());
    let (mut name, mut outputter, mut order) =
        (salt_name(&ident).to_token_stream(), quote!(None), quote!(""));
    let parser = syn::meta::parser(|option| {
        let value: Expr = option.value()?.parse()?;
        match option.path.require_ident()?.to_string().as_str() {
            "name" => name = quote!(#value),
            "output" => outputter = quote!(Some(#value)),
            "order" => order = quote!(#value),
            _ => return Err(option.error("expected `name`, `output` or `order`")),
        }
        Ok(())
    });
    syn::parse::Parser::parse(parser, options)?;
    let doc = documentation(&item.attrs);
    if doc.is_empty() {
        return Err(Error::new_spanned(ident, "write the doc comment: it is the function's help page"));
    }

    let (mut receiver, mut parameters) = (None, Vec::new());
    for input in &mut item.sig.inputs {
        let FnArg::Typed(input) = input else {
            return Err(Error::new_spanned(input, "expected a free function"));
        };
        let Pat::Ident(pattern) = &*input.pat else {
            return Err(Error::new_spanned(input, "expected a name"));
        };
        match spelling(&input.ty).as_str() {
            "&Context" if is_state => return Err(Error::new_spanned(input, "a state plans with a `&View`")),
            ty @ ("&View" | "&Context") => receiver = Some(ty == "&Context"),
            _ => parameters.push(Parameter::parse(&pattern.ident, &input.ty, &mut input.attrs)?),
        }
    }

    let body = match (is_state, receiver) {
        (true, _) => quote!(Plans),
        (false, Some(true)) => quote!(Writes),
        (false, _) => quote!(Reads),
    };
    let receiver = receiver.map(|_| quote!(_receiver,));
    let declares = parameters.iter().map(|parameter| &parameter.declare);
    let takes = parameters.iter().map(|Parameter { ident, take, .. }| quote!(let #ident = #take;));
    let passes = parameters.iter().map(|parameter| &parameter.pass);
    let entry = format_ident!("{}", salt_name(&ident).to_uppercase());
    let (params, slots) = match parameters.is_empty() {
        true => (quote!(_), quote!(_)),
        false => (quote!(params), quote!(slots)),
    };
    Ok(quote! {
        // Salt decides how many parameters there are.
        #[allow(clippy::too_many_arguments)]
        #item

        #vis static #entry: ::brine_runtime::Function = ::brine_runtime::Function::new(
            #name,
            #doc,
            #outputter,
            #order,
            |#params| { #(#declares)* },
            ::brine_runtime::Body::#body(|_receiver, #slots| {
                #(#takes)*
                #ident(#receiver #(#passes),*).map(::core::convert::Into::into)
            }),
        );
    })
}

fn derive_params(item: TokenStream) -> Result<Tokens> {
    let ItemStruct { ident: group, fields, .. } = syn::parse(item)?;
    let (mut declares, mut takes) = (Vec::new(), Vec::new());
    for mut field in fields {
        let ident = field.ident.ok_or_else(|| Error::new_spanned(&group, "expected named fields"))?;
        let Parameter { declare, take, .. } = Parameter::parse(&ident, &field.ty, &mut field.attrs)?;
        declares.push(declare);
        takes.push(quote!(#ident: #take));
    }
    Ok(quote! {
        impl ::brine_runtime::Params for #group {
            fn declare(params: &mut Vec<::brine_runtime::Param>) {
                #(#declares)*
            }

            fn take(slots: &mut ::brine_runtime::Slots) -> ::brine_value::Result<Self> {
                Ok(Self { #(#takes),* })
            }
        }
    })
}
