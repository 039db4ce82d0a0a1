<View className="reelproof-{{ mark }}">
  <Style>
    .columns { display: flex; flex-wrap: wrap; gap: 4px 20px; }
    .watch { flex: 3; min-width: 480px; }
    .say { flex: 2; min-width: 300px; max-width: 720px; }
    .say :is(h2, h3, h4) { margin: 16px 0 4px !important; font-size: 14px !important; line-height: 1.3 !important; opacity: 0.7; }
    .say .lsf-choices { margin: 0; }
    .say .lsf-choice__item { padding: 5px 0; }
    .say .lsf-choice__item label { line-height: 1.4; font-weight: 400; }
    .say .lsf-htx-richtext { padding: 0 !important; margin: 0 !important; }
    .question .lsf-htx-richtext { font-size: 18px !important; font-weight: 600; line-height: 1.35; }
    .key { margin: 8px 0; padding: 6px 10px; border-left: 3px solid #2a9d8f; background: #2a9d8f22; }
    .notes .lsf-htx-richtext { font-size: 13px; line-height: 1.5; opacity: 0.8; }
    .watch .lsf-video-segmentation__timeline, .lines [class*="wrapper_header"], .lines [class*="selectAllBtn"] { display: none; }
    .watch .lsf-labels { margin: 4px 0; }
    .lines { max-height: 140px; overflow-y: auto; }
    .lines [class*="container--"] { padding: 0; }
    .lines [class*="phraseContainer"] { margin: 0; min-height: 0; }
    .lines [class*="phraseContainer"] button { height: 26px; }
    .lines [class*="phrase--"] { display: flex; flex-direction: row; gap: 12px; margin: 0 0 2px; padding: 2px 8px !important; font-size: 13px; }
    .lines [class*="phrase--"] span { font-size: 13px; line-height: 20px; margin: 0; }
    .lines [class*="titleWrapper"] { flex: none; width: 200px; padding: 0; }
    .lines [class*="dialoguename"] { color: inherit !important; }
  </Style>
  <View className="columns">
    {% block watch %}{% endblock %}
    <View className="say">
      <View className="question"><Text name="question" value="$question" selectionEnabled="false"/></View>
      {% block shown %}{% endblock %}
      <View visibleWhen="choice-unselected" whenTagName="reject">
        {% block verdict %}{% endblock %}
      </View>
      <Header value="Or reject the case"/>
      <Choices name="reject" toName="question" layout="select">
        {% for reason in reasons %}<Choice value="{{ reason }}"/>{% endfor %}
      </Choices>
      <View visibleWhen="choice-selected" whenTagName="reject">
        <TextArea name="note" toName="question" placeholder="Note (optional)" maxSubmissions="1" editable="true"/>
      </View>
    </View>
  </View>
</View>
