//! The Redis stream that orders arrive on, its consumer group, and its dead letters.

use std::time::Duration;

use redis::{
    AsyncConnectionConfig, Client, Cmd, RedisResult, Value, aio::MultiplexedConnection, cmd,
    streams::StreamInfoGroupsReply,
};

use crate::domain::Problem;

const GROUP: &str = "couponce";
const DEAD: &str = "couponce:orders:dead";
const PATIENCE: Duration = Duration::from_secs(5);

/// Deleting a consumer would drop its pending entries, so the check and the deletion are one step.
const FORGET_OLD_CONSUMERS: &str = "
    for _, fields in ipairs(redis.call('XINFO', 'CONSUMERS', KEYS[1], ARGV[1])) do
        if fields[4] == 0 and fields[6] > 3600000 then
            redis.call('XGROUP', 'DELCONSUMER', KEYS[1], ARGV[1], fields[2])
        end
    end";

/// Only a pending entry is copied, so two consumers that both had it leave one dead letter.
const SET_ASIDE: &str = "
    if #redis.call('XPENDING', KEYS[1], ARGV[1], ARGV[2], ARGV[2], 1) == 0 then return 0 end
    redis.call('XADD', KEYS[2], '*', unpack(ARGV, 3))
    return redis.call('XACK', KEYS[1], ARGV[1], ARGV[2])";

/// Moves some dead letters up to `ARGV[1]` back, without the fields that say why they died.
const MOVE_BACK: &str = "
    local letters = redis.call('XRANGE', KEYS[2], '-', ARGV[1], 'COUNT', 500)
    for _, letter in ipairs(letters) do
        local fields = letter[2]
        local last = fields[#fields - 5] == 'entry_id' and #fields - 6 or #fields
        redis.call('XADD', KEYS[1], '*', unpack(fields, 1, last))
        redis.call('XDEL', KEYS[2], letter[1])
    end
    return #letters";

const COUNT_AFTER: &str =
    "return #redis.call('XRANGE', KEYS[1], '(' .. ARGV[1], '+', 'COUNT', 2000)";

/// Where the stream is.
#[derive(Clone)]
pub struct OrderStream(pub Client);

/// One connection to it. After an error, make another.
pub struct StreamLink(MultiplexedConnection);

/// Its fields are bytes, since an entry that is not text must still be read to be set aside.
pub struct StreamEntry {
    pub id: String,
    fields: Vec<(Vec<u8>, Vec<u8>)>,
}

/// What [`StreamLink::take_over`] found.
pub struct TakenOver {
    pub entries: Vec<StreamEntry>,
    /// Where to search on, unless the search has reached the end.
    pub next: Option<String>,
}

pub struct Backlog {
    pub unread: usize,
    pub pending: usize,
    pub dead: usize,
}

impl OrderStream {
    pub const KEY: &str = "couponce:orders";

    pub async fn connect(&self) -> RedisResult<StreamLink> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(PATIENCE))
            .set_response_timeout(Some(PATIENCE));
        self.0.get_multiplexed_async_connection_with_config(&config).await.map(StreamLink)
    }
}

impl StreamLink {
    /// Makes the group if it is missing. A new group starts at the oldest entry.
    pub async fn join_group(&mut self) -> RedisResult<()> {
        // Asked first, because a full Redis refuses to create a group even if it exists.
        let exists = cmd("EXISTS").arg(OrderStream::KEY).query_async(&mut self.0).await?;
        if exists && self.groups().await?.groups.iter().any(|group| group.name == GROUP) {
            return script(FORGET_OLD_CONSUMERS).arg(GROUP).exec_async(&mut self.0).await;
        }
        let create = ["CREATE", OrderStream::KEY, GROUP, "0", "MKSTREAM"];
        match cmd("XGROUP").arg(&create).exec_async(&mut self.0).await {
            Err(error) if error.code() == Some("BUSYGROUP") => Ok(()),
            created => created,
        }
    }

    /// Entries that no consumer has had yet.
    pub async fn read(
        &mut self,
        consumer: &str,
        count: usize,
        wait: Option<Duration>,
    ) -> RedisResult<Vec<StreamEntry>> {
        let mut read = cmd("XREADGROUP");
        read.arg(&["GROUP", GROUP, consumer, "COUNT"]).arg(count);
        if let Some(wait) = wait {
            read.arg("BLOCK").arg(wait.as_millis().to_string());
        }
        let streams = read.arg(&["STREAMS", OrderStream::KEY, ">"]).query_async(&mut self.0);
        let list = match streams.await? {
            // RESP3 answers with a map, RESP2 with pairs.
            Value::Map(mut streams) => streams.pop().map(|(_, list)| list),
            streams => items(streams).next().and_then(|pair| items(pair).nth(1)),
        };
        Ok(list.map(entries).unwrap_or_default())
    }

    /// Entries from `start` on that were read at least `idle` ago and never acknowledged.
    pub async fn take_over(
        &mut self,
        consumer: &str,
        idle: Duration,
        start: Option<&str>,
        count: usize,
    ) -> RedisResult<TakenOver> {
        let mut claim = cmd("XAUTOCLAIM");
        claim.arg(&[OrderStream::KEY, GROUP, consumer]).arg(idle.as_millis().to_string());
        claim.arg(start.unwrap_or("0")).arg("COUNT").arg(count);
        let mut parts = items(claim.query_async(&mut self.0).await?);
        let next = parts.next().map(text).filter(|id| id != "0-0");
        let entries = parts.next().map(entries).unwrap_or_default();
        for entry_id in parts.flat_map(items).map(text) {
            tracing::error!(entry_id, "a stream entry was deleted before it was acknowledged");
        }
        Ok(TakenOver { entries, next })
    }

    pub async fn acknowledge(&mut self, ids: &[String]) -> RedisResult<()> {
        if ids.is_empty() {
            return Ok(());
        }
        cmd("XACK").arg(&[OrderStream::KEY, GROUP]).arg(ids).exec_async(&mut self.0).await
    }

    /// Copies each entry to the dead letters and acknowledges it. Returns how many were pending.
    pub async fn set_aside(&mut self, refused: &[(StreamEntry, Problem)]) -> RedisResult<usize> {
        if refused.is_empty() {
            return Ok(0);
        }
        let mut pipeline = redis::pipe();
        for (entry, problem) in refused {
            let mut call = script(SET_ASIDE);
            call.arg(GROUP).arg(&entry.id);
            for (name, value) in entry.fields.iter().take(StreamEntry::MAX_FIELDS) {
                call.arg(name).arg(value);
            }
            call.arg(&["entry_id", &entry.id, "reason", problem.reason.as_str()]);
            call.arg("detail").arg(&*problem.detail);
            pipeline.add_command(call);
        }
        let moved: Vec<usize> = pipeline.query_async(&mut self.0).await?;
        Ok(moved.into_iter().sum())
    }

    /// Moves the present dead letters to the end of the stream, and returns how many. Those that
    /// die again meanwhile stay dead, so that it ends.
    pub async fn replay(&mut self) -> RedisResult<u64> {
        let mut newest = cmd("XREVRANGE");
        newest.arg(&[DEAD, "+", "-", "COUNT", "1"]);
        let Some(last) = entries(newest.query_async(&mut self.0).await?).pop() else {
            return Ok(0);
        };
        let mut total = 0;
        loop {
            match script(MOVE_BACK).arg(&last.id).query_async::<u64>(&mut self.0).await? {
                0 => return Ok(total),
                moved => total += moved,
            }
        }
    }

    pub async fn backlog(&mut self) -> RedisResult<Backlog> {
        let groups = self.groups().await?.groups;
        let group = groups.into_iter().find(|group| group.name == GROUP).unwrap_or_default();
        let unread = if let Some(lag) = group.lag {
            lag
        } else {
            // Redis loses count once an unread entry is deleted. This counts far enough to alert.
            script(COUNT_AFTER).arg(&group.last_delivered_id).query_async(&mut self.0).await?
        };
        let dead = cmd("XLEN").arg(DEAD).query_async(&mut self.0).await?;
        Ok(Backlog { unread, pending: group.pending, dead })
    }

    async fn groups(&mut self) -> RedisResult<StreamInfoGroupsReply> {
        cmd("XINFO").arg(&["GROUPS", OrderStream::KEY]).query_async(&mut self.0).await
    }
}

impl StreamEntry {
    /// A dead letter keeps no more, since a script can pass on only so many arguments.
    const MAX_FIELDS: usize = 1000;

    pub fn field(&self, name: &str) -> Option<&[u8]> {
        let found = self.fields.iter().find(|(known, _)| known == name.as_bytes());
        found.map(|(_, value)| value.as_slice())
    }
}

fn script(source: &str) -> Cmd {
    let mut call = cmd("EVAL");
    call.arg(&[source, "2", OrderStream::KEY, DEAD]);
    call
}

fn entries(list: Value) -> Vec<StreamEntry> {
    let entry = |pair| {
        let mut pair = items(pair);
        let (id, mut words) = (text(pair.next()?), items(pair.next()?).map(bytes));
        let fields = std::iter::from_fn(|| words.next().zip(words.next())).collect();
        Some(StreamEntry { id, fields })
    };
    items(list).filter_map(entry).collect()
}

fn items(value: Value) -> impl Iterator<Item = Value> {
    value.into_sequence().unwrap_or_default().into_iter()
}

fn bytes(value: Value) -> Vec<u8> {
    if let Value::BulkString(bytes) = value { bytes } else { Vec::new() }
}

fn text(value: Value) -> String {
    String::from_utf8(bytes(value)).unwrap_or_default()
}
