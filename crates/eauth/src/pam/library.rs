//! Linux-PAM, loaded when it is needed, so that Brine builds and runs without it.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::ptr;

use brine_value::{Result, bail};

const SUCCESS: c_int = 0;
const BUFFER_ERROR: c_int = 5;
const USER_ITEM: c_int = 2;
const PROMPT_ECHO_OFF: c_int = 1;
const PROMPT_ECHO_ON: c_int = 2;
/// Without it, `nullok` lets in an account that has no password, whatever is typed.
const DISALLOW_NULL_AUTHTOK: c_int = 1;

#[repr(C)]
struct Message {
    style: c_int,
    text: *const c_char,
}

#[repr(C)]
struct Response {
    text: *mut c_char,
    code: c_int,
}

#[repr(C)]
struct Conversation {
    answer: unsafe extern "C" fn(c_int, *const *const Message, *mut *mut Response, *const Login) -> c_int,
    login: *const Login,
}

#[repr(C)]
struct Login {
    user: *const c_char,
    password: *const c_char,
}

type Start =
    unsafe extern "C" fn(*const c_char, *const c_char, *const Conversation, *mut *mut c_void) -> c_int;
type Step = unsafe extern "C" fn(*mut c_void, c_int) -> c_int;
type GetItem = unsafe extern "C" fn(*const c_void, c_int, *mut *const c_char) -> c_int;

/// The user's name as the modules left it, if the account may be used now and any password is right.
pub(super) fn accepted_name(service: &CStr, user: &CStr, password: Option<&CStr>) -> Result<Option<CString>> {
    let login = Login { user: user.as_ptr(), password: password.unwrap_or_default().as_ptr() };
    let (conversation, mut handle) = (Conversation { answer, login: &login }, ptr::null_mut());
    // SAFETY: the types are those of `security/pam_appl.h`, and all that PAM is given outlives `pam_end`.
    unsafe {
        let start = std::mem::transmute::<*mut c_void, Start>(symbol(c"pam_start")?);
        let get_item = std::mem::transmute::<*mut c_void, GetItem>(symbol(c"pam_get_item")?);
        let step = |name| symbol(name).map(|address| std::mem::transmute::<*mut c_void, Step>(address));
        let (authenticate, check_account, end) =
            (step(c"pam_authenticate")?, step(c"pam_acct_mgmt")?, step(c"pam_end")?);
        let mut status = start(service.as_ptr(), user.as_ptr(), &conversation, &mut handle);
        if status != SUCCESS {
            bail!(Execution, "PAM cannot start the service {service:?} (error {status})");
        }
        if password.is_some() {
            status = authenticate(handle, DISALLOW_NULL_AUTHTOK);
        }
        if status == SUCCESS {
            status = check_account(handle, DISALLOW_NULL_AUTHTOK);
        }
        let mut name = ptr::null();
        let is_named =
            status == SUCCESS && get_item(handle, USER_ITEM, &mut name) == SUCCESS && !name.is_null();
        let name = is_named.then(|| CStr::from_ptr(name).to_owned());
        end(handle, status);
        Ok(name)
    }
}

#[cfg(not(target_feature = "crt-static"))]
fn symbol(name: &CStr) -> Result<*mut c_void> {
    // SAFETY: both names end in NUL, and the library is never unloaded.
    let address = unsafe {
        let library = libc::dlopen(c"libpam.so.0".as_ptr(), libc::RTLD_NOW | libc::RTLD_GLOBAL);
        if library.is_null() { library } else { libc::dlsym(library, name.as_ptr()) }
    };
    if address.is_null() {
        bail!(Unavailable, "Cannot load {name:?} from libpam.so.0; is PAM installed?");
    }
    Ok(address)
}

#[cfg(target_feature = "crt-static")]
fn symbol(name: &CStr) -> Result<*mut c_void> {
    bail!(Unavailable, "A static build cannot load {name:?}")
}

/// A hidden prompt gets the password, and a shown one the name. PAM frees the responses.
unsafe extern "C" fn answer(
    count: c_int,
    messages: *const *const Message,
    responses: *mut *mut Response,
    login: *const Login,
) -> c_int {
    let count = usize::try_from(count).unwrap_or_default();
    // SAFETY: Linux-PAM passes `count` pointers to messages, and the `Login` that it was started with.
    unsafe {
        let made = libc::calloc(count, size_of::<Response>()).cast::<Response>();
        if made.is_null() {
            return BUFFER_ERROR;
        }
        for index in 0..count {
            (*made.add(index)).text = match (**messages.add(index)).style {
                PROMPT_ECHO_OFF => libc::strdup((*login).password),
                PROMPT_ECHO_ON => libc::strdup((*login).user),
                _ => ptr::null_mut(),
            };
        }
        *responses = made;
    }
    SUCCESS
}
