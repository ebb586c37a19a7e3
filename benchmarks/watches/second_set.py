"""Thirty more pairs, in other layouts and languages. They were written without sight of the comparison's code."""
# ruff: noqa: E501

from benchmarks.watches.pairs import Pair

# fmt: off
_LAYOUTS = {
    "de": '<html lang="de"><head><meta charset="utf-8"><title>Radhaus Lindner</title></head><body><ul class="menu"><li><a href="/">Start</a><li><a href="/raeder">Räder</a><li><a href="/werkstatt">Werkstatt</a></ul><section><h1>Radhaus Lindner</h1><p>Wir bauen Räder für den Alltag und für lange Reisen. Jedes Rad wird in unserer Werkstatt von Hand montiert und vor der Übergabe Probe gefahren.</p><div class="box">SLOT</div><p>Bei Fragen zur Rahmengröße beraten wir Sie gern im Laden oder am Telefon.</p></section><address>Marktstraße 3, Kassel</address></body></html>',
    "fr": '<html lang="fr"><head><meta charset="utf-8"><title>Mairie de Saint-Aubin</title></head><body><div id="bandeau"><a href="/">Accueil</a> | <a href="/demarches">Démarches</a></div><div id="contenu"><h2>Vie de la commune</h2><p>La mairie vous accueille du lundi au vendredi pour toutes vos démarches. Les dossiers complets peuvent aussi être déposés dans la boîte aux lettres de la rue des Écoles.</p><blockquote>SLOT</blockquote><p>Le bulletin municipal est distribué dans tous les foyers.</p></div></body></html>',
    "es": '<html lang="es"><head><meta charset="utf-8"><title>Teatro del Puerto</title></head><body><header><h1>Teatro del Puerto</h1></header><main><figure><img src="a.jpg" alt="El escenario"><figcaption>La sala principal</figcaption></figure><p>Una comedia en dos actos sobre tres hermanas que heredan un faro. La taquilla abre una hora antes de cada función y no se permite entrar una vez comenzada.</p><ul><li>SLOT</li><li>Accesible en silla de ruedas</li></ul></main></body></html>',
    "ja": '<html lang="ja"><head><meta charset="utf-8"><title>みなと市立図書館</title></head><body><div class="gnav"><a href="/">ホーム</a><a href="/guide">利用案内</a></div><h1>みなと市立図書館</h1><p>当館では本や雑誌の貸出のほか、子ども向けの読み聞かせ会や大人向けの講座を開いています。初めての方は、住所を確認できるものをお持ちのうえ、一階の受付までお越しください。</p><table><tr><th>お知らせ</th><td>SLOT</td></tr></table><p>駐車場には限りがありますので、バスをご利用ください。</p></body></html>',
    "ru": '<html lang="ru"><head><meta charset="utf-8"><title>Северный порт</title></head><body><center><b>Северный порт</b></center><hr><p>Мы перевозим грузы и пассажиров между островами круглый год. Билеты можно купить в кассе на причале или заказать по телефону за сутки до отправления.</p><div>SLOT</div><hr><small>Набережная, дом 4</small></body></html>',
    "ar": '<html lang="ar" dir="rtl"><head><meta charset="utf-8"><title>مكتبة النور</title></head><body><nav><a href="/">الرئيسية</a> <a href="/books">الكتب</a></nav><article><h1>مكتبة النور</h1><p>نبيع الكتب الجديدة والمستعملة ونوصلها إلى جميع المدن. يمكنك إرجاع أي كتاب إذا وصل تالفا وسنرسل لك نسخة أخرى دون أي تكلفة إضافية.</p><p>SLOT</p></article></body></html>',
    "en": '<html lang="en"><head><meta charset="utf-8"><title>Fell Runners</title></head><body><div class="grid"><div class="col"><h2>Fell Runners</h2><p>We are a club for anyone who likes to run uphill in bad weather. Newcomers are welcome at any session, and nobody is left behind on the hill.</p></div><div class="col"><div class="tile">SLOT</div></div></div><div class="foot">Run by volunteers</div></body></html>',
}
_EDITS = [
    ("change", "German price", "de", "<span>Trekkingrad Tour</span> <strong>…,– €</strong>", "1.249", "1.299"),
    ("change", "German delivery date", "de", "<p>Wieder lieferbar ab …</p>", "14.01.2027", "15.01.2027"),
    ("change", "German stock beside a stamp", "de", "<p>Auf Lager: …</p>", "12 (Stand: 02.01.2027, 09:00 Uhr)", "13 (Stand: 02.01.2027, 10:00 Uhr)"),
    ("change", "French meeting's hour", "fr", "Conseil municipal : aujourd’hui à …", "18:00", "19:00"),
    ("change", "French waiting time", "fr", "Délai pour un passeport : … jours", "21", "22"),
    ("change", "Spanish seats left", "es", "Quedan … entradas", "140", "139"),
    ("change", "Spanish status in an icon", "es", 'Función del sábado <svg role="img"><title>…</title><circle r="4"/></svg>', "Disponible", "Agotado"),
    ("change", "Japanese event's date", "ja", "講座の開催日：2027年1月…日", "16", "17"),
    ("change", "Russian departure", "ru", "<p>Отправление парома: …</p>", "02.01.2027 14:30", "02.01.2027 15:30"),
    ("change", "Arabic price in its own digits", "ar", "السعر: … ريال", "٤٥", "٥٠"),
    ("change", "places taken, as a bar", "en", 'Entries for the winter race <progress max="200" value="…"></progress>', "120", "200"),
    ("change", "start put back an hour", "en", '<h3>Night race</h3><time>…</time>', "2027-01-09 18:00", "2027-01-09 19:00"),
    ("change", "rules' last update is all that shows", "en", '<a href="/rules.pdf">Race rules</a> (updated …)', "3 March 2025", "2 January 2027"),
    ("change", "members needed for a quorum", "en", "<p>… members have voted; 150 are needed</p>", "149", "151"),
    ("change", "status by class alone", "en", '<ul><li>Summit path <i class="status status-…"></i></li></ul>', "open", "closed"),
    ("change", "a box is ticked", "en", '<label><input type="checkbox" disabled …> Permit granted</label>', "", "checked"),
    ("noise", "German stamp", "de", "<p>Zuletzt aktualisiert: 02.01.2027, … Uhr</p>", "09:00", "10:00"),
    ("noise", "French age", "fr", "Publié il y a … heures", "2", "3"),
    ("noise", "Spanish visits", "es", "… visitas", "12.408", "12.466"),
    ("noise", "Japanese visitor counter", "ja", "あなたは…人目の訪問者です", "048211", "048260"),
    ("noise", "Russian time to generate", "ru", "<small>Страница сгенерирована за … сек.</small>", "0.042", "0.057"),
    ("noise", "Arabic views", "ar", "عدد المشاهدات: …", "١٢٠٤", "١٢٣١"),
    ("noise", "classes of a new build", "en", '<p class="css-…">Next run: Tuesday</p>', "1x9fk2", "8b7qz0"),
    ("noise", "people online", "en", "<p>… people are viewing this page</p>", "14", "9"),
]
_INSTEAD = [
    ("German maintenance", "de", "<title>Wartungsarbeiten</title><h1>Wir sind gleich wieder da</h1><p>Unser Shop wird gerade gewartet. Bitte versuchen Sie es später noch einmal.</p>"),
    ("French robot check", "fr", "<title>Un instant…</title><h1>Vérification en cours</h1><p>Veuillez confirmer que vous n’êtes pas un robot pour continuer.</p>"),
    ("Japanese overload inside the site", "ja", _LAYOUTS["ja"].split("<p>")[0] + "<p>ただいまアクセスが集中しております。しばらくしてから再度お試しください。</p>"),
    ("Russian database error", "ru", "<b>Warning</b>: mysqli_connect(): (HY000/2002): Connection refused in <b>/var/www/db.php</b> on line <b>12</b><br>Ошибка подключения к базе данных"),
    ("Spanish waiting room", "es", "<title>Sala de espera</title><h1>Teatro del Puerto</h1><p>Estás en la cola virtual. Hay 1.204 personas delante de ti. No cierres esta ventana: entrarás automáticamente cuando llegue tu turno.</p>"),
    ("parked domain", "en", "<title>fellrunners.example</title><h1>This domain has expired</h1><p>Are you the owner? Renew it now with your registrar. Otherwise it may be for sale.</p><ul><li>Running shoes<li>Cheap flights<li>Car insurance</ul>"),
]
# fmt: on


def _page(layout, slot):
    return _LAYOUTS[layout].replace("SLOT", slot)


PAIRS = [
    *(
        Pair(name, truth, _page(layout, text.replace("…", old)), [_page(layout, text.replace("…", new))])
        for truth, name, layout, text, old, new in _EDITS
    ),
    *(Pair(name, "unreadable", _page(layout, "OK"), [page]) for name, layout, page in _INSTEAD),
]
