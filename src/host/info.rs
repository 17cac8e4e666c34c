//! The module's section of `INFO`.

use super::error::c_string;
use super::module::Module;
use redis_module::raw;
use std::ffi::c_int;
use std::fmt::Display;
use std::sync::OnceLock;

static REPORT: OnceLock<fn(&mut Info)> = OnceLock::new();

pub struct Info(*mut raw::RedisModuleInfoCtx);

impl Info {
    /// The server puts the module's name before `name`.
    pub fn field(&mut self, name: &str, value: impl Display) {
        let (name, value) = (c_string(name), c_string(value.to_string()));
        // SAFETY: an `Info` exists only during the callback, and the server copies the strings.
        unsafe { api!(RedisModule_InfoAddFieldCString)(self.0, name.as_ptr(), value.as_ptr()) };
    }
}

impl Module<'_> {
    pub fn register_info(&self, report: fn(&mut Info)) {
        REPORT.get_or_init(|| report);
        // SAFETY: the module is loading.
        unsafe { api!(RedisModule_RegisterInfoFunc)(self.0.raw, Some(write_section)) };
    }
}

unsafe extern "C" fn write_section(context: *mut raw::RedisModuleInfoCtx, _for_crash_report: c_int) {
    // SAFETY: the context is live. The call fails when the client did not ask for this section.
    let wanted = unsafe { api!(RedisModule_InfoAddSection)(context, c"".as_ptr()) == 0 };
    if let Some(report) = REPORT.get().filter(|_| wanted) {
        report(&mut Info(context));
    }
}
