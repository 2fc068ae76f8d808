//! Runs of arguments that the functions hand on to `file.managed`, which checks them.

use brine_runtime::prelude::*;

/// Declares a group whose `arguments` are its parameters under their own names.
macro_rules! handed_on {
    ($group:ident { $($name:ident $(= $default:tt)?),* }) => {
        #[derive(Params)]
        pub struct $group {
            $($(#[default($default)])? pub $name: Value),*
        }

        impl $group {
            pub fn arguments(self) -> Dict {
                dict! { $(stringify!($name) => self.$name),* }
            }
        }
    };
}

handed_on!(Wanted { user, group, mode, attrs });
handed_on!(Declared {
    source, source_hash, source_hash_name, user, group, mode, attrs, template, context, defaults, saltenv,
    contents = None, skip_verify = false
});
handed_on!(Label { seuser = None, serole = None, setype = None, serange = None });
handed_on!(Encoding { encoding = None, encoding_errors = "strict" });
handed_on!(Tolerance { ignore_ordering = false, ignore_whitespace = false, ignore_comment_characters = None });
handed_on!(Signing {
    source_hash_sig = None, signed_by_any = None, signed_by_all = None, keyring = None, gnupghome = None
});

impl Label {
    pub fn add_to(self, arguments: &Dict) {
        let parts = self.arguments();
        if parts.values().iter().any(Value::is_true) {
            arguments.insert("selinux", parts);
        }
    }
}

/// How the `check_` functions compare a file.
#[derive(Params)]
pub struct Comparison {
    #[group]
    label: Label,
    #[default(true)]
    verify_ssl: bool,
    #[default(false)]
    follow_symlinks: bool,
    #[group]
    tolerance: Tolerance,
    #[default(false)]
    new_file_diff: bool,
}

impl Comparison {
    /// Says whether any kind of difference is to be ignored.
    pub fn add_to(self, arguments: &Dict) -> bool {
        self.label.add_to(arguments);
        let tolerance = self.tolerance.arguments();
        arguments.update(&tolerance);
        arguments.update(&dict! {
            "verify_ssl" => self.verify_ssl, "follow_symlinks" => self.follow_symlinks,
            "new_file_diff" => self.new_file_diff,
        });
        tolerance.values().iter().any(Value::is_true)
    }
}
