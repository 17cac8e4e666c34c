//! RedisBloom's type for cells of four bytes, and ours for the other sizes.

use super::core::Sketch;
use super::format;
use crate::host::data_type;

data_type!(ClassicType(Sketch), c"CMSk-TYPE", "countmin", versions: 0..=0, is_redisblooms: true,
    save: format::save_classic, load: format::load_classic, copy: Sketch::try_clone);
data_type!(SizedType(Sketch), c"sluice-cm", "sized_countmin", versions: 1..=format::VERSION, is_redisblooms: false,
    save: format::save_sized, load: format::load_sized, copy: Sketch::try_clone);
