//! Mail programs' exports, attachments, and getting mail back out.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::harness::{Hub, column, counts, mail, many_mails, mbox, zip};

fn letter(word: &str, headers: &str) -> String {
    mail(word, 3, "ada@example.org", word, headers, "Hello")
}

fn with_files(files: &[(&str, &[u8])]) -> String {
    let part = |(name, bytes): &(&str, &[u8])| {
        format!(
            "--b\nContent-Type: application/octet-stream; name=\"{name}\"\nContent-Transfer-Encoding: base64\n\n{}\n",
            STANDARD.encode(bytes)
        )
    };
    let body = format!("--b\n\nSee attached.\n{}--b--", files.iter().map(part).collect::<String>());
    mail(
        "files",
        3,
        "ada@example.org",
        "Papers",
        "Content-Type: multipart/mixed; boundary=b\n",
        &body,
    )
}

fn pdf(words: &str) -> Vec<u8> {
    let page = format!("BT /F1 12 Tf 72 700 Td ({words}) Tj ET");
    let objects = [
        "<< /Type /Catalog /Pages 2 0 R >>".to_owned(),
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>".into(),
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font \
         << /F1 5 0 R >> >> >>"
            .into(),
        format!("<< /Length {} >>\nstream\n{page}\nendstream", page.len()),
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>".into(),
    ];
    let (mut file, mut table) =
        ("%PDF-1.4\n".to_owned(), "xref\n0 6\n0000000000 65535 f \n".to_owned());
    for (number, object) in (1..).zip(objects) {
        table += &format!("{:010} 00000 n \n", file.len());
        file += &format!("{number} 0 obj\n{object}\nendobj\n");
    }
    format!("{file}{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{}\n%%EOF\n", file.len())
        .into_bytes()
}

#[test]
fn a_takeout_zip_is_read_with_its_labels_and_only_once() {
    let hub = Hub::new();
    let all = mbox([
        letter("ferry", "X-Gmail-Labels: Inbox,\"Bills, paid\"\n"),
        letter("jackpot", "X-Gmail-Labels: Spam\n"),
    ]);
    let takeout = zip(&[
        ("Takeout/archive_browser.html", "<html>"),
        ("Takeout/Mail/All mail Including Spam and Trash.mbox", &all),
    ]);
    assert_eq!(hub.import("takeout.zip", &takeout), [2, 0, 0, 0]);
    assert_eq!(counts(&hub.json(&["import", "takeout.zip"])), [0, 0, 2, 0]);
    assert_eq!(
        (hub.total("label:bills-paid"), hub.total("kind:mail"), hub.total("in:spam")),
        (1, 1, 1)
    );

    let refusals = [
        (takeout[..takeout.len() - 30].to_vec(), "download it again"),
        (zip(&[("a.mbox", &"\n".repeat(20 << 20))]), "200 times its size"),
    ];
    for (bytes, reason) in refusals {
        hub.write("bad.zip", bytes);
        assert!(
            hub.exits(1, &["import", "bad.zip"])["failed"][0]["reason"]
                .as_str()
                .unwrap()
                .contains(reason)
        );
    }
}

#[test]
fn apple_mail_and_thunderbird_folders_keep_their_names_and_flags() {
    let hub = Hub::new();
    let emlx = |mail: String, flags: u32| {
        format!(
            "{:<10}\n{mail}<?xml version=\"1.0\"?><plist><dict><key>flags</key>\n<integer>{flags}</integer></dict></plist>",
            mail.len()
        )
    };
    hub.write("in/Work.mbox/Bills.mbox/mbox", mbox([letter("exported", "")]));
    hub.write("in/Work.mbox/Bills.mbox/table_of_contents", [0, 1, 2]);
    hub.write("in/INBOX.mbox/A1/Data/Messages/1.emlx", emlx(letter("live", ""), 0b10001));
    hub.write("in/INBOX.mbox/A1/Data/Messages/2.partial.emlx", emlx(letter("partial", ""), 0));
    hub.write("in/INBOX.mbox/A1/Data/Attachments/2/2/photo.png", [0, 1, 2]);
    let thunderbird = mbox([
        letter("flagged", "X-Mozilla-Status: 0005\n"),
        letter("deleted", "X-Mozilla-Status: 0009\n"),
    ]);
    hub.write("in/Local/Home.sbd/Repairs", thunderbird.replace("From nobody", "From -"));
    for (name, content) in
        [("Home", ""), ("Home.msf", "// <mork>"), ("popstate.dat", "# POP3 State File\n\n")]
    {
        hub.write(&format!("in/Local/{name}"), content);
    }
    assert_eq!(counts(&hub.json(&["import", "in"])), [5, 0, 0, 0]);
    let cases = [
        ("label:work-bills", "exported"),
        ("in:inbox is:starred", "live"),
        ("is:unread", "partial"),
        ("label:home-repairs is:starred", "flagged"),
        ("in:trash", "deleted"),
    ];
    for (query, title) in cases {
        assert_eq!(hub.titles(query), [title], "{query}");
    }
    assert_eq!(hub.import("live.eml", letter("live", "")), [0, 0, 1, 0]);
}

#[test]
fn text_inside_attachments_is_found_and_a_broken_one_costs_only_itself() {
    let docx = zip(&[(
        "word/document.xml",
        "<w:document><w:p><w:t>Tenancy agree</w:t><w:t>ment &amp; deposit</w:t></w:p><w:p><w:t>Clause</w:t></w:p></w:document>",
    )]);
    let xlsx = zip(&[
        (
            "_rels/.rels",
            r#"<Relationships><Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="xl/workbook.xml"/></Relationships>"#,
        ),
        (
            "xl/workbook.xml",
            r#"<workbook xmlns:r="http://schemas.openxmlformats.org/officeDocument/2006/relationships"><sheets><sheet name="Costs" sheetId="1" r:id="a"/></sheets></workbook>"#,
        ),
        (
            "xl/_rels/workbook.xml.rels",
            r#"<Relationships><Relationship Id="a" Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/worksheet" Target="worksheets/sheet1.xml"/></Relationships>"#,
        ),
        (
            "xl/worksheets/sheet1.xml",
            r#"<worksheet><sheetData><row r="1"><c r="A1" t="inlineStr"><is><t>Plumbing</t></is></c><c r="B1"><v>4711</v></c></row></sheetData></worksheet>"#,
        ),
    ]);
    let files: [(&str, &[u8]); 5] = [
        ("broken.pdf", b"%PDF-1.4 nothing"),
        ("scan.pdf", &pdf("Boiler warranty. Your verification code is 482913.")),
        ("lease.docx", &docx),
        ("costs.xlsx", &xlsx),
        ("list.txt", "Crème brûlée".as_bytes()),
    ];
    let hub = Hub::new();
    hub.write("a.eml", with_files(&files));
    assert!(
        hub.json(&["import", "a.eml"])["warnings"][0]["reason"]
            .as_str()
            .unwrap()
            .contains("broken.pdf")
    );
    hub.json(&["rebuild"]);
    for query in ["warranty", "\"agreement deposit clause\"", "\"plumbing 4711\"", "brulee"] {
        assert_eq!(hub.titles(query), ["Papers"], "{query}");
    }
    assert!(hub.first_hit("warranty")["snippet"].as_str().unwrap().contains("Boiler warranty"));
    assert_eq!(hub.total("482913"), 0);

    // As if the import had run out of time for it.
    hub.store().execute("UPDATE attachment_texts SET text = NULL", []).unwrap();
    assert_eq!(
        (hub.json(&["extract"])["read"].take(), hub.json(&["extract"])["read"].take()),
        (1.into(), 0.into())
    );
    hub.verify();
}

#[test]
fn an_attachment_is_saved_whole_under_a_safe_name_and_replaces_nothing() {
    let hub = Hub::new();
    hub.import("a.eml", with_files(&[("../../.profile", b"\xff\0one"), ("a$(b).txt", b"two")]));
    hub.write("out/profile", "mine");
    let id = hub.first_hit("papers")["id"].as_str().unwrap().to_owned();
    hub.json(&["show", &id, "--save", "all", "--to", "out"]);
    let saved: Vec<_> = hub
        .files("out")
        .into_iter()
        .map(|(name, bytes)| (name.display().to_string(), bytes))
        .collect();
    assert_eq!(
        saved,
        [("a_(b).txt", &b"two"[..]), ("profile", b"mine"), ("profile-2", b"\xff\0one")]
            .map(|(name, bytes)| (name.to_owned(), bytes.to_vec()))
    );
    hub.exits(1, &["show", &id, "--save", "3"]);
}

#[test]
fn show_prints_the_whole_thread_in_order() {
    let hub = Hub::new();
    let reply = mail(
        "2",
        4,
        "bo@example.org",
        "Re: ferry",
        "References: <ferry@example.org>\n",
        "Gladly.\n\n> Hello",
    );
    hub.import("all.mbox", mbox([reply, letter("ferry", "")]));
    let shown = hub.show("from:ada");
    assert_eq!(column(&shown["thread"], "text"), ["Hello", "Gladly."]);
    let text = hub.text(&["show", shown["id"].as_str().unwrap()]);
    assert!(text.find("\nHello").unwrap() < text.find("\nGladly.").unwrap(), "{text}");
}

#[test]
fn an_export_gives_the_originals_back() {
    let (hub, other) = (Hub::new(), Hub::new());
    let tricky = mail(
        "tricky",
        3,
        "ada@example.org",
        "Tricky",
        "",
        "From a Mon Mar  3 08:15:00 2025\nTo: b\n>From here",
    );
    hub.import("tricky.eml", &tricky);
    hub.import(
        "all.mbox",
        mbox(many_mails(30).chain([letter("jackpot", "X-Gmail-Labels: Spam\n")])),
    );
    hub.json(&["note", "No mail"]);
    assert_eq!(other.import("all.mbox", hub.run(&["export", "in:anywhere"]).stdout), [32, 0, 0, 0]);
    assert_eq!(
        other.run(&["show", hub.first_hit("tricky")["id"].as_str().unwrap(), "--raw"]).stdout,
        tricky.as_bytes()
    );

    let report = hub.json(&["export", "from:ada", "--output", "ada.mbox"]);
    assert_eq!((&report["exported"], &report["set_aside"]), (&31.into(), &1.into()));
    hub.exits(1, &["export", "tricky", "--output", "ada.mbox"]);
    assert_eq!(counts(&hub.json(&["import", "ada.mbox"])), [0, 0, 31, 0]);
}

#[test]
fn a_mail_that_forwards_a_whole_folder_keeps_its_own_words() {
    let hub = Hub::new();
    let inner = "--b\nContent-Type: message/rfc822\n\nSubject: Old\n\nInnerword.\n".repeat(600);
    let body = format!("--b\n\nOuterword.\n{inner}--b--\n");
    hub.import(
        "a.eml",
        mail(
            "1",
            3,
            "ada@example.org",
            "All",
            "Content-Type: multipart/mixed; boundary=b\n",
            &body,
        ),
    );
    assert_eq!((hub.total("outerword"), hub.total("innerword")), (1, 1));
}
