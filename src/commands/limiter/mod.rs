//! `CL.*`

mod apply;
mod commit;
mod gcra;
mod reply;
mod window;

pub use apply::apply;
pub use gcra::{multi_throttle, peek, refund, throttle};
pub use reply::{ALLOWED, REFUSED};
pub use window::window;
