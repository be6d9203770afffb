//! What the hub knows: signals, the SQLite store, the Markdown mirror and the views.

pub mod agenda;
pub mod attention;
pub mod bookings;
pub mod briefing;
pub mod calendar;
mod clock;
mod error;
pub mod expenses;
pub mod export;
pub mod files;
mod id;
mod join;
pub mod label;
pub mod mail;
pub mod metric;
pub mod mirror;
pub mod notebook;
pub mod people;
pub mod quotes;
pub mod reading;
pub mod routines;
mod signal;
pub mod sql;
pub mod store;
pub mod tasks;
pub mod text;
pub mod uptime;
pub mod weather;
pub mod when;
pub mod workouts;

pub use clock::{Clock, Trip, week_of};
pub use error::{AtPath, Error, Result};
pub use id::{Digest, Id};
pub use join::join;
pub use signal::{
    Article, Attached, Body, Content, Dated, Details, Draft, Format, Key, Kind, Link, Seq, Signal,
};
