<View className="reelproof-{{ mark }}"><Video name="video" value="$video"/></View>
