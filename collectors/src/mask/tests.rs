use hub::Link;

use super::*;

fn masked(mail: &str) -> String {
    let (title, text) = mail.split_once(" // ").unwrap_or(("", mail));
    let (mut title, mut body) =
        (title.to_owned(), Body { text: text.to_owned(), links: Vec::new() });
    secrets(&mut title, &mut body);
    if title.is_empty() { body.text } else { format!("{title} // {}", body.text) }
}

/// Each case is `subject // text`, with its secret between « and ».
#[test]
fn codes_and_sign_in_links_are_hidden() {
    let cases = [
        "«482913» is your verification code // Enter 482913 to go on.",
        "Your code is 482 «913». It expires soon.",
        "Sign in // Enter this code on the page that you opened a moment ago:\n\nK7Q-«4ZP»\n\nThanks",
        "Your security code // Hi Ada,\n\n  «WXRTQB»\n",
        "Verify your email // Please use «661204» to verify your email address.",
        "Your Acme Account code is: «847362». Don’t share it with anyone.",
        "«582910» is your Acme confirmation code // Hello",
        "Your verification code for your order is «736251».",
        "Your booking verification code is «625140».",
        "Here is the verification\ncode you asked for: «706152»",
        "Your one‑time code // Enter «908172» in the app.",
        "Your launch code // Continue by entering the code below:\n\n«48291037»",
        "USE «7731» as your OTP",
        "Your temporary login code is «gusty-mango»-tiger",
        "Here is the Guard code you need to login to account ada:\n\n«RTKVW»",
        "Your temporary password is: «Xk9#mP2$vL»",
        "Ihr Bestätigungscode lautet: 55 «10 27»",
        "Verify it's you // Type this into the window: «QX4M»-7TRD It works once.",
        "Your purchase // To approve it, type «90417725» there. We will never ring to ask for it.",
        "Acme Portal: use this code to continue signing in: «058264»",
        "Open it: https://example.org/s?k=«r8Tq2VxN5mKd»\nThis link logs you in.",
        "Enter code «553314» to approve your payment.",
        "Geben Sie den Code «553314» ein, um die Zahlung freizugeben.",
        "Saisissez le code «553314» pour valider votre paiement.",
        "Introduce el código «553314» para confirmar tu compra.",
        "Acme confirmation code: «QXR»-TPL // Enter it in your open browser window.\n\nQXR-TPL",
        "Your temporary login code is\n\n«brave-lamp»-river",
        "2FA: «553318»",
        "Sign in: www.a.example/login?token=«AbC123xyzTOKEN8»",
        "Ihre mTAN lautet «392817».",
        "Votre code de vérification est «2019».",
        "CÓDIGO DE VERIFICACIÓN: «605142»",
        "Il tuo codice di sicurezza è «746352»",
        "Din engångskod är «473829»",
        "Twój kod weryfikacyjny: «283746»",
        "Ваш код подтверждения: «564738»",
        "認証コード：«837465»",
        "您的验证码是«918273»",
        "Sign in with this link:\nhttps://example.org/c/«a8Kd93jfLq0x»",
        "https://example.org/account/reset?token=«abcdefg»",
        "Reset password // https://example.org/u/«9fK2mQ7xLp3Z»",
        "Sign in to Acme // https://example.org/auth/magic/«abcdefgh»-ijklmnop",
        "acme://login?token=«Hh72kLp9Qw3x»",
        "Sign in to Acme // https://example.org/s/Zk3x9Qp2\n«Lm8Rt5Vw»\nThanks",
    ];
    for case in cases {
        let (masked, secret) =
            (masked(&case.replace(['«', '»'], "")), case.split(['«', '»']).nth(1).unwrap());
        assert!(!masked.contains(secret) && masked.contains("hidden]"), "{masked}");
    }
}

#[test]
fn other_numbers_and_links_stay() {
    let cases = [
        "The door code is 4711. Log in to see your stay.",
        "The access code for the building is 2468.",
        "Your one-time door code is 4720. It is valid for 24 hours.",
        "Der Zugangscode für die Wohnung ist 8842.",
        "El código de acceso al apartamento es 8842.",
        "Your booking reference is X7K9P2, confirmation code QX41ZP.",
        "Your hotel // Confirmation number: 99887766\nYour PIN code: 1234",
        "Your parcel is in the locker. Your PIN is 771234",
        "Ihr Code für den Schlüsselkasten lautet 3391",
        "Votre code d'entrée de l'immeuble est 45B12",
        "Use code SPRING25 at checkout, valid for 7 days.",
        "Thanks for your one-time donation. Receipt 88213467 is attached.",
        "Regards\nMei TAN\n+65 6123 4567\nSingapore 018956",
        "Join: https://us02web.zoom.us/j/84512345678?pwd=aB3dE5fG7hJ9\nMeeting ID: 845 1234 5678\nPasscode: 339911",
        "The code in version 2048 is fine, see https://example.org/commit/a8d93f0e1b7c",
        "To log in, see https://example.org/help/how-to-log-in",
        "Please verify the budget // Can you verify https://example.org/d/1aB3dE5fG7hJ9kL/edit \
         today?",
        "Your order: https://example.com/order-confirmation/A1B2C3D4",
    ];
    for case in cases {
        assert_eq!(masked(case), case);
    }
    assert_eq!(
        masked("Verification code: 123456 for order 778899 of 3 March 2025"),
        "Verification code: [code hidden] for order 778899 of 3 March 2025"
    );
}

#[test]
fn a_newsletters_log_in_link_costs_no_other_link() {
    let link =
        |label: &str| Link { label: label.into(), url: "https://example.org/p/a1b2c3d4e5".into() };
    let mut body =
        Body { text: "Read on. Log in".into(), links: vec![link("Read on"), link("Log in")] };
    secrets(&mut "This week".into(), &mut body);
    assert_eq!(
        body.links.iter().map(|link| link.url.contains("hidden")).collect::<Vec<_>>(),
        [false, true]
    );
}
