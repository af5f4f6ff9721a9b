<View>
  <Header value="$caption" size="5"/>
  <RectangleLabels name="boxes" toName="page" canRotate="false" strokeWidth="2" opacity="0.08">
    <Label value="system" background="#0072b2" hotkey="1"/>
    <Label value="staff" background="#d55e00" hotkey="2"/>
  </RectangleLabels>
  <Image name="page" value="$image" width="100%" maxWidth="100%" zoom="true" zoomControl="true" rotateControl="false"/>
</View>
