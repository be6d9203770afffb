-- What hung on an erased signal passes to one that stays, or goes. temp.erased lists them.

UPDATE thread_links SET signal = coalesce((SELECT min(key) FROM signals WHERE document = thread), 0)
FROM temp.erased WHERE former = signal;
DELETE FROM thread_links WHERE signal = 0;

-- A thread stays done as far as it was. A sender or list stays muted while anything else names it.
UPDATE decisions SET signal = coalesce(CASE scope
    WHEN 'item' THEN (
        SELECT key FROM signals
        WHERE document = thread AND +kind = 'mail' AND (date <= dated OR action = 'mute')
        ORDER BY date DESC LIMIT 1
    )
    ELSE (SELECT max(key) FROM signals WHERE instr(details, json_quote(subject)))
END, 0), subject = CASE
    WHEN scope != 'item' OR EXISTS (
        SELECT 1 FROM signals WHERE document = thread AND instr(details, json_quote(subject))
    ) THEN subject
    ELSE ''
END
FROM temp.erased WHERE former = signal;
DELETE FROM decisions WHERE signal = 0;
DROP TABLE temp.erased;

DELETE FROM own_addresses
WHERE NOT EXISTS (SELECT 1 FROM signals WHERE instr(details, json_quote(address)));
DELETE FROM documents
WHERE key NOT IN (SELECT document FROM signals) AND coalesce(name, '') NOT LIKE 'metrics:%';
DELETE FROM metrics WHERE NOT EXISTS (SELECT 1 FROM samples WHERE metric = metrics.key);
-- Either could quote what was erased.
DELETE FROM opinions;
DELETE FROM edits;
UPDATE state SET lineage = lower(hex(randomblob(8)));
