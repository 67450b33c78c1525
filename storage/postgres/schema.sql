CREATE TABLE {table} (
    key     text COLLATE "C" PRIMARY KEY,
    version bigint NOT NULL,
    tag     text COLLATE "C" NOT NULL,
    value   bytea NOT NULL
) WITH (
    -- Room for every row's next version on its own page spares the index.
    fillfactor = 40,
    -- Values that fit on a page are not worth compressing.
    toast_tuple_target = 8160
);

COMMENT ON TABLE {table} IS 'drydock records, format 1';
