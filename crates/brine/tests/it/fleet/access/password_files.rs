//! The eauth `file`. The hashes are from libcrypt, OpenSSL and Python's hashlib.

use super::super::rig::Fleet;
use super::checked;

const PASSWORD: &str = "pässword";

fn check(options: &str, text: &str, name: &str, password: &str) -> String {
    let folder = Fleet::empty();
    folder.write("users", text);
    checked(
        &folder.expand(&format!("external_auth: {{file: {{^filename: ROOT/users, {options}}}}}")),
        "file",
        name,
        password,
    )
}

#[test]
fn each_kind_of_file_takes_only_the_right_password() {
    let htpasswd = [
        "$2y$04$abcdefghijklmnopqrstuum174eFeoTj0DHmtuueFaS3Wde4P7wHG",
        "$apr1$saltsalt$553eXAj/BD3irf9w9nutz/",
        "$5$saltsalt$rQBvFGQx3u6doxkk7cvWbhhnhS2qa1.FI.tt6NGFH66",
        "$6$rounds=1000$saltsalt$GRg0cJEHso4LJZYmvs6cl1YziCrkl3pvdLeF58R.fERGV/fOgD8w6F4Ljko0wttVnHPN.v.Sy4JUmYierjxw6/",
        "{SHA}I7dElEdfX4dJgLdnbVEeI9iG2mQ=",
        PASSWORD,
    ];
    let fields = "^hashtype: md5, ^username_field: 2, ^password_field: 3, ^field_separator: '|'";
    let others = [
        ("", format!("\u{feff}ann:{PASSWORD}\r\n\r\nbob:other")),
        (fields, "7|ann|8e1843033a0f6ee52e2f618aa8ebbef4\n".into()),
        (
            "^filetype: htdigest, ^realm: here",
            "ann:there:0\nann:here:3776687e8bf29bbff870cbae574038ee\n".into(),
        ),
    ];
    for (options, text) in
        htpasswd.map(|hash| ("^filetype: htpasswd", format!("ann:{hash}\n"))).into_iter().chain(others)
    {
        assert_eq!(check(options, &text, "ann", PASSWORD), "in ", "{text}");
        for (name, password) in
            [("ann", "password"), ("ann", "pässword\nmore"), ("ann", ""), ("bob", PASSWORD)]
        {
            assert_eq!(check(options, &text, name, password), "refused", "{text} {password}");
        }
    }
}

#[test]
fn what_cannot_be_checked_is_named() {
    for (options, said) in [
        ("^filetype: htpasswd", "not supported"),
        ("^filetype: htdigest", "^realm"),
        ("^filetype: other", "'other'"),
        ("^hashtype: crc", "'crc'"),
        ("^username_field: 0", "^username_field"),
    ] {
        let outcome = check(options, "ann:abRy4/6THFs9U", "ann", "abRy4/6THFs9U");
        assert!(outcome.contains(said), "{outcome}");
    }
}
