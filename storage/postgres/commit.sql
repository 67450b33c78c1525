-- Applies one commit, or nothing. The writes come as parallel arrays, cut into
-- steps: runs of one kind, each of which is one statement.
CREATE PROCEDURE {procedure}(
    steps text[], ends bigint[],
    keys text[], expected bigint[], versions bigint[], tags text[], contents bytea[],
    INOUT applied boolean
) LANGUAGE plpgsql AS {quote}
DECLARE
    lo integer;
    hi integer := 0;
    matched bigint;
BEGIN
    IF current_setting('transaction_isolation') <> 'read committed' THEN
        COMMIT;
        SET TRANSACTION ISOLATION LEVEL READ COMMITTED;
    END IF;
    IF current_setting('synchronous_commit') = 'off' THEN
        SET LOCAL synchronous_commit = on;
    END IF;
    -- With these, and "= ANY" in place of "=", the only plan left is one index
    -- probe for each write, in the order given, whatever the statistics say.
    PERFORM set_config('enable_seqscan', 'off', true),
            set_config('enable_bitmapscan', 'off', true),
            set_config('plan_cache_mode', 'force_generic_plan', true),
            set_config('jit', 'off', true);

    FOR i IN 1 .. cardinality(steps) LOOP
        lo := hi + 1;
        hi := ends[i];
        CASE steps[i]
        WHEN 'update' THEN
            UPDATE {table} r SET version = w.version, tag = w.tag, value = w.value
            FROM (SELECT unnest(keys[lo:hi]), unnest(expected[lo:hi]), unnest(versions[lo:hi]),
                         unnest(tags[lo:hi]), unnest(contents[lo:hi])) w (key, expect, version, tag, value)
            WHERE r.key = ANY (ARRAY[w.key]) AND r.version - w.expect = 0;
        WHEN 'delete' THEN
            DELETE FROM {table} r
            USING (SELECT unnest(keys[lo:hi]), unnest(expected[lo:hi])) w (key, expect)
            WHERE r.key = ANY (ARRAY[w.key]) AND r.version - w.expect = 0;
        WHEN 'check' THEN
            PERFORM FROM {table} r, (SELECT unnest(keys[lo:hi]), unnest(expected[lo:hi])) w (key, expect)
            WHERE r.key = ANY (ARRAY[w.key]) AND r.version - w.expect = 0
            FOR SHARE OF r;
        WHEN 'insert' THEN
            INSERT INTO {table} (key, version, tag, value)
            SELECT unnest(keys[lo:hi]), unnest(versions[lo:hi]), unnest(tags[lo:hi]), unnest(contents[lo:hi]);
        WHEN 'absent' THEN
            -- A row that is not there cannot be locked. One that is inserted and
            -- deleted again is never seen, yet makes others' inserts wait.
            INSERT INTO {table} (key, version, tag, value) SELECT unnest(keys[lo:hi]), 0, '', '';
            DELETE FROM {table} r WHERE r.key = ANY (keys[lo:hi]);
        END CASE;
        GET DIAGNOSTICS matched = ROW_COUNT;
        IF matched <> hi - lo + 1 THEN
            ROLLBACK;
            applied := false;
            RETURN;
        END IF;
    END LOOP;
    -- Committing here releases the rows even if the client says no more.
    COMMIT;
    applied := true;
END
{quote};
