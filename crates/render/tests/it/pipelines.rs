//! Pipelines as their callers see them. The recorded cases in `tests/cases/render` cover the rest.

use brine_render::{Document, Engine, Renderers, Step};
use brine_runtime::Renderer;
use brine_value::{Result, Value, dict, list};

use crate::node::{context, template};

#[test]
fn origins_lead_through_jinja_to_the_written_line() {
    let text = "{% for n in range(3) %}\nkey{{ n }}: 1\n{% endfor %}\nlast:\n  - a\n  - b\n";
    let rendered = context(dict! {}).render_data(&template(text), None).unwrap();
    let line = |container, index| rendered.origins.place(container, index).unwrap().line;
    let top = rendered.data.as_dict().unwrap();
    assert_eq!([0, 2, 3].map(|index| line(top.id(), index)), [2, 2, 4]);
    assert_eq!(line(top.get("last").unwrap().as_list().unwrap().id(), 1), 6);
}

#[test]
fn a_byte_order_mark_and_crlf_change_no_data() {
    let context = context(dict! {});
    for text in [
        "#!yaml\na: |\n  x\n  é\n",
        "a: |\n  x\n  {{ 'é' }}\n",
        "#!toml\na = '''\nx\né\n'''",
        "#!json\n{\"a\":\n\"x\\né\\n\"}",
    ] {
        for saved in [text.to_owned(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
            let data = context.render_data(&template(&saved), None).unwrap().data;
            assert_eq!(data, Value::from(dict! { "a" => "x\né\n" }), "{saved:?}");
        }
    }
}

#[test]
fn a_file_template_keeps_its_byte_order_mark_and_needs_a_template_language() {
    let context = context(dict! {});
    assert_eq!(context.render_text(&template("\u{feff}{{ 1 }}"), "jinja").unwrap(), "\u{feff}1");
    let error = context.render_text(&template("a"), "yaml").unwrap_err();
    assert_eq!(error.message(), "Specified template format yaml is not supported");
}

#[test]
fn a_renderer_outside_the_whitelist_is_skipped() {
    let context = context(dict! { "renderer_whitelist" => list!["yaml"] });
    let data = context.render_data(&template("#!jinja|yaml\na: '{{ 1 }}'"), None).unwrap().data;
    assert_eq!(data.get("a").unwrap(), "{{ 1 }}");
}

#[test]
fn a_text_renderer_refuses_data() {
    let error = context(dict! {}).render_data(&template("#!yaml|jinja\na: 1"), None).err().unwrap();
    assert_eq!(error.message(), "The renderer \"jinja\" reads text, but the one before it gave a dict");
}

#[test]
fn another_host_can_add_a_renderer() {
    struct Wrap;
    impl Engine for Wrap {
        fn render(&self, step: &Step, document: &mut Document) -> Result<()> {
            document.value = dict! { step.arguments => &document.value }.into();
            Ok(())
        }
    }
    let renderers = Renderers::new().with("wrap", Wrap);
    let rendered = renderers.data(&context(dict! {}), &template("#!yaml|wrap outer\na: 1"), None).unwrap();
    assert_eq!(rendered.data.repr(), "{'outer': OrderedDict([('a', 1)])}");
}
