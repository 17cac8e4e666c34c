//! `CL.*`

mod commit;
mod gcra;
mod reply;
mod sync;
mod window;

pub use gcra::{multi_throttle, peek, refund, throttle};
pub use reply::{ALLOWED, REFUSED};
pub use sync::sync;
pub use window::window;
