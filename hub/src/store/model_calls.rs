//! What models were asked, what that cost, and what they thought.

use std::ops::Range;

use jiff::civil::Date;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::metrics::day_number;
use super::{Store, damaged};
use crate::{Digest, Key, Result};

/// What a model makes of a thread or an article.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Opinion {
    /// From 0 to 100.
    pub score: u8,
    pub reason: String,
    pub due: Option<Date>,
    pub model: String,
    /// A digest of the profile that it was given under. Under another, it holds until there is a new one.
    pub profile: i64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Usage {
    pub input_tokens: u32,
    pub output_tokens: u32,
    /// `None` if the price is not known.
    pub dollars: Option<f64>,
}

/// The calls of one job to one model.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Spending {
    pub job: String,
    pub backend: String,
    pub model: String,
    /// Whether it counts against the budget.
    pub metered: bool,
    pub calls: u32,
    pub failed: u32,
    pub input_tokens: i64,
    pub output_tokens: i64,
    pub dollars: Option<f64>,
}

impl Spending {
    pub fn cost(&self) -> String {
        match self.dollars {
            _ if !self.metered => "free".into(),
            Some(dollars) => format!("${dollars:.*}", if dollars < 1.0 { 4 } else { 2 }),
            None => "no price".into(),
        }
    }
}

impl Store {
    pub fn opinion(&self, digest: &Digest) -> Result<Option<Opinion>> {
        let json =
            self.value::<String>("SELECT opinion FROM opinions WHERE digest = ?", [digest.0])?;
        json.map(|json| serde_json::from_str(&json).map_err(damaged)).transpose()
    }

    pub fn failures(&self, digest: &Digest, model: &str) -> Result<u32> {
        let sql = "SELECT times FROM model_failures WHERE digest = ? AND model = ?";
        Ok(self.value(sql, params![digest.0, model])?.unwrap_or(0))
    }

    /// `None` counts a failure of `model`.
    pub fn keep_opinions(&self, model: &str, opinions: &[(Digest, Option<Opinion>)]) -> Result<()> {
        let keep = |(digest, opinion): &(Digest, Option<Opinion>)| match opinion {
            Some(opinion) => {
                let json = serde_json::to_string(opinion).map_err(damaged)?;
                self.run("INSERT OR REPLACE INTO opinions VALUES (?, ?)", params![digest.0, json])
            }
            None => self.run(
                "INSERT INTO model_failures VALUES (?, ?, 1) ON CONFLICT DO UPDATE SET times = \
                 times + 1",
                params![digest.0, model],
            ),
        };
        self.write(|| opinions.iter().try_for_each(|one| keep(one).map(drop)))
    }

    /// Enters a call as failed at its `most`, which is what a crash leaves. `admit` sees the day's
    /// spending so far, in the same transaction, and may refuse it.
    pub fn begin_call(
        &self,
        day: Date,
        call: &Spending,
        most: Usage,
        admit: impl FnOnce(&[Spending]) -> Result<()>,
    ) -> Result<Key> {
        self.write(|| {
            admit(&self.spending(day..day.tomorrow().unwrap_or(day))?)?;
            self.run(
                "INSERT INTO model_calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, 1)",
                params![
                    day_number(day),
                    call.job,
                    call.backend,
                    call.model,
                    call.metered,
                    most.input_tokens,
                    most.output_tokens,
                    most.dollars
                ],
            )?;
            Ok(self.sql.last_insert_rowid())
        })
    }

    pub fn end_call(&self, call: Key, used: Usage, failed: bool) -> Result<()> {
        let sql = "UPDATE model_calls SET input_tokens = ?, output_tokens = ?, dollars = ?, \
                   failed = ? WHERE key = ?";
        let values = params![used.input_tokens, used.output_tokens, used.dollars, failed, call];
        self.write(|| self.run(sql, values).map(drop))
    }

    pub fn spending(&self, days: Range<Date>) -> Result<Vec<Spending>> {
        let sql =
            "SELECT job, backend, model, is_metered, count(*), sum(failed), sum(input_tokens),
                      sum(output_tokens), sum(dollars)
                   FROM model_calls WHERE day >= ? AND day < ? GROUP BY 1, 2, 3, 4";
        self.rows(sql, [days.start, days.end].map(day_number), |row| {
            Ok(Spending {
                job: row.get(0)?,
                backend: row.get(1)?,
                model: row.get(2)?,
                metered: row.get(3)?,
                calls: row.get(4)?,
                failed: row.get(5)?,
                input_tokens: row.get(6)?,
                output_tokens: row.get(7)?,
                dollars: row.get(8)?,
            })
        })
    }
}
