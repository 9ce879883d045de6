-- Temporary objects of the connection that writes a trace. A text can be stored under two ids, so
-- device records pass through views whose triggers compare the UUID itself.

CREATE TEMP VIEW device_records (process_id, uuid_id, name_id, device) AS SELECT 0, 0, 0, 0;
CREATE TEMP TRIGGER add_device INSTEAD OF INSERT ON device_records BEGIN
    INSERT INTO gpus
    SELECT (SELECT count(*) FROM gpus), text, (SELECT text FROM texts WHERE id = new.name_id)
    FROM texts WHERE id = new.uuid_id AND text NOT IN (SELECT uuid FROM gpus);

    INSERT INTO gpu_ordinals
    SELECT new.process_id, new.device, device_id FROM texts JOIN gpus ON uuid = text
    WHERE id = new.uuid_id AND new.device IS NOT NULL;
END;

CREATE TEMP VIEW device_attribute_records (process_id, uuid_id, name_id, value, text_id) AS
SELECT 0, 0, 0, 0, 0;
CREATE TEMP TRIGGER add_device_attribute INSTEAD OF INSERT ON device_attribute_records BEGIN
    INSERT INTO gpu_attributes
    SELECT u.text, n.text, new.value, (SELECT text FROM texts WHERE id = new.text_id)
    FROM texts u, texts n WHERE u.id = new.uuid_id AND n.id = new.name_id;
END;
