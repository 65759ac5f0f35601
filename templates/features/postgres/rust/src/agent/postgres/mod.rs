//! The store on PostgreSQL, for several machines. Only the driver is here: the logic is in `store/`.

mod address;
mod driver;
mod sql;
mod tls;

use anyhow::Result;

use super::parts::Parts;

pub fn plug_in(parts: &mut Parts) -> Result<()> {
    parts.drivers.push(("postgres", driver::open));
    parts.drivers.push(("postgresql", driver::open));
    Ok(())
}
